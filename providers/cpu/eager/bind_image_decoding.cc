#include "kernels/cpu/image/image_decoder.h"
#include "providers/cpu/bindings.h"

namespace sardonyx::cpu {
namespace {

PixelFormat pixel_format_named(std::string_view name) {
    if (name == "Grayscale") {
        return PixelFormat::kGrayscale;
    }
    return name == "BGR" ? PixelFormat::kBgr : PixelFormat::kRgb;
}

Kernel bind_image_decoder(const Node& node, WeightPacker* /*packer*/) {
    const PixelFormat format = pixel_format_named(node.attributes.text("pixel_format", "RGB"));
    return {.compute = [format](std::span<const Value> inputs, ThreadPool&) {
        return std::vector<Value>{decode_image(inputs[0].tensor().values<uint8_t>(), format)};
    }};
}

}  // namespace

std::vector<Binding> image_decoding_bindings() {
    return {{"ImageDecoder", bind_image_decoder}};
}

}  // namespace sardonyx::cpu
