// Operators that decode an image, or move or cut its blocks. Those become views and pads, and so take every type.

#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/eager/image_decoding.h"

namespace sardonyx {
namespace {

Edge* joined_sizes(std::vector<Edge*> parts, Builder& builder) {
    return builder.add("Concat", std::move(parts), AlongAxis(0));
}

/// The sizes of a DepthToSpace's or a SpaceToDepth's input and of its blocks, each as a vector of one.
struct BlockedImage {
    Edge* batch;
    Edge* channels;
    Edge* height;
    Edge* width;
    Edge* side;
    Edge* area;
};

BlockedImage blocked_image(const SourceNode& node, Builder& builder) {
    constexpr int64_t kMaxSide = int64_t{1} << 30;
    const int64_t side = node.attributes.integer("blocksize");
    require(side >= 1 && side <= kMaxSide, "attribute 'blocksize' cannot be {}", side);
    // The reshape refuses an input of another rank.
    Edge* sizes = builder.reshape(builder.add("Shape", {node.input(0)}), builder.integers({4}));
    const auto size = [&](int64_t axis) { return builder.add("Gather", {sizes, builder.integers({axis})}); };
    return {size(0), size(1), size(2), size(3), builder.integers({side}), builder.integers({side * side})};
}

/// Whether the place within a block varies slower than the channel, along the depth.
bool has_blocks_first(const SourceNode& node) {
    const std::string_view mode = node.attributes.text("mode", "DCR");
    require(mode == "DCR" || mode == "CRD", "attribute 'mode' cannot be '{}'", mode);
    return mode == "DCR";
}

Outputs depth_to_space(const SourceNode& node, Builder& builder) {
    const bool blocks_first = has_blocks_first(node);
    const auto [batch, channels, height, width, side, area] = blocked_image(node, builder);
    Edge* depth = builder.add("Div", {channels, area});
    Edge* split = blocks_first ? joined_sizes({batch, side, side, depth, height, width}, builder)
                               : joined_sizes({batch, depth, side, side, height, width}, builder);
    Edge* moved = builder.transpose(builder.reshape(node.input(0), split),
                                    blocks_first ? Integers{0, 3, 4, 1, 5, 2} : Integers{0, 1, 4, 2, 5, 3});
    Edge* new_height = builder.add("Mul", {height, side});
    Edge* new_width = builder.add("Mul", {width, side});
    return {builder.reshape(moved, joined_sizes({batch, depth, new_height, new_width}, builder))};
}

Outputs space_to_depth(const SourceNode& node, Builder& builder) {
    const auto [batch, channels, height, width, side, area] = blocked_image(node, builder);
    Edge* rows = builder.add("Div", {height, side});
    Edge* columns = builder.add("Div", {width, side});
    Edge* split = builder.reshape(node.input(0), joined_sizes({batch, channels, rows, side, columns, side}, builder));
    Edge* moved =
        builder.transpose(split, has_blocks_first(node) ? Integers{0, 3, 5, 1, 2, 4} : Integers{0, 1, 3, 5, 2, 4});
    Edge* depth = builder.add("Mul", {channels, area});
    return {builder.reshape(moved, joined_sizes({batch, depth, rows, columns}, builder))};
}

/// A negative pad crops. Halving towards zero leaves the odd element at the end either way.
Outputs center_crop_pad(const SourceNode& node, Builder& builder) {
    Edge* axes = node.attributes.has("axes") ? builder.integers(node.attributes.integers("axes")) : nullptr;
    Edge* sizes = builder.add("Shape", {node.input(0)});
    if (axes != nullptr) {
        sizes = builder.add("Gather", {sizes, axes});
    }
    // The reshape refuses a list of another length, which the subtraction might broadcast.
    Edge* wanted = builder.reshape(builder.cast(node.input(1), ElementType::kInt64), builder.add("Shape", {sizes}));
    Edge* growth = builder.add("Sub", {wanted, sizes});
    Edge* before = builder.add("Div", {growth, builder.integers({2})});
    Edge* amounts = joined_sizes({before, builder.add("Sub", {growth, before})}, builder);
    return {builder.add("Pad", {node.input(0), amounts, nullptr, axes})};
}

ImageDecoderParameters read_image_decoder(const SourceNode& node) {
    ImageDecoderParameters decoder;
    node.attributes.read("pixel_format", decoder.format);
    return decoder;
}

}  // namespace

std::vector<Lowering> image_block_lowerings() {
    return {
        {"DepthToSpace", depth_to_space},
        {"SpaceToDepth", space_to_depth},
        {"CenterCropPad", center_crop_pad},
        {"ImageDecoder", with_parameters<read_image_decoder>},
    };
}

}  // namespace sardonyx
