#include "graph/ops/eager/image_decoding.h"
#include "kernels/cpu/image/image_decoder.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Kernel bind_image_decoder(const Node& node) {
    const PixelFormat format = node.parameters.as<ImageDecoderParameters>().format;
    return {.compute = [format](std::span<const Value> inputs, ThreadPool&) {
        return std::vector<Value>{decode_image(inputs[0].tensor().values<uint8_t>(), format)};
    }};
}

}  // namespace

std::vector<KernelEntry> image_decoding_entries() {
    return {{"ImageDecoder", bind_image_decoder}};
}

}  // namespace sardonyx::cpu
