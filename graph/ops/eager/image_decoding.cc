#include "graph/ops/eager/image_decoding.h"

#include "graph/graph.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

bool is_encoded_byte(ElementType type) {
    return type == ElementType::kUInt8;
}

std::vector<Facts> decoded_image(const Node& node) {
    const PixelFormat format = node.parameters.as<ImageDecoderParameters>().format;
    return {{.type = ElementType::kUInt8, .shape = Dims{Dim(), Dim(), Dim(format == PixelFormat::kGrayscale ? 1 : 3)}}};
}

}  // namespace

std::vector<Operator> image_decoding_operators() {
    return {{.name = "ImageDecoder",
             .inputs = {kData},
             .data_types = is_encoded_byte,
             .output_types = decoded_image,
             .eager = true}};
}

}  // namespace sardonyx
