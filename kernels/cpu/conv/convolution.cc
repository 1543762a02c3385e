#include "kernels/cpu/conv/convolution.h"

#include <array>

#include "kernels/common/strided.h"
#include "kernels/cpu/gemm/packing.h"

namespace sardonyx::cpu {
namespace {

bool needs_copy(const ConvolutionShape& shape) {
    return shape.is_padded() || (shape.input.strides[1] != 1 && shape.input.shape[1] > shape.groups);
}

Geometry source_of(const ConvolutionShape& shape) {
    const Layout layout = Layout::channels_last(shape.input.rank());
    return needs_copy(shape) ? Geometry::dense(shape.input.type, shape.padded_shape(), layout) : shape.input;
}

Gemm::Dimensions product_of(const ConvolutionShape& shape, const Geometry& source, Convolution::PackedTaps taps) {
    const int64_t channels = source.shape[1] / shape.groups;
    Gemm::Dimensions dimensions = as_product(shape, source);
    dimensions.skipped_depth_before = taps.first * channels;
    dimensions.skipped_depth_after = (taps.total - taps.first - shape.tap_count()) * channels;
    return dimensions;
}

}  // namespace

Gemm::Dimensions as_product(const ConvolutionShape& shape, const Geometry& source) {
    Geometry pixels{.shape = {source.shape[0]}, .strides = {source.strides[0]}};
    Geometry taps;
    for (size_t index = 0; index < shape.window.size(); ++index) {
        const WindowAxis& axis = shape.window[index];
        pixels.shape.push_back(axis.output_size);
        pixels.strides.push_back(axis.stride * source.strides[index + 2]);
        taps.shape.push_back(axis.taps);
        taps.strides.push_back(axis.dilation * source.strides[index + 2]);
    }
    std::vector<DepthRun> runs;
    const int64_t channels = source.shape[1] / shape.groups;
    Cursor tap(taps, 0);
    for (int64_t remaining = channels > 0 ? taps.element_count() : 0; remaining > 0; --remaining, tap.advance()) {
        runs.push_back({tap.offset(), channels});
    }
    return {.rows = pixels,
            .runs = std::move(runs),
            .columns = shape.filters / shape.groups,
            .output_stride = shape.filters,
            .count = shape.groups,
            .has_scratch = true,
            .weight_type = shape.weight_type};
}

Assembly padding_into(const ConvolutionShape& shape, const Geometry& padded) {
    return Assembly::padding(shape.input, padded, shape.padding_before(), PadMode::kConstant);
}

Convolution::Convolution(const ConvolutionShape& shape, int threads, PackedTaps taps)
    : source_(source_of(shape)),
      group_channels_(shape.input.shape[1] / shape.groups),
      group_filters_(shape.filters / shape.groups),
      group_packed_size_(cpu::packed_size(taps.total * group_channels_, group_filters_, shape.weight_type)),
      product_(product_of(shape, source_, taps), threads) {
    if (needs_copy(shape)) {
        padding_ = padding_into(shape, source_);
    }
}

int64_t Convolution::packed_size(const Geometry& weights, int64_t groups) {
    return groups * cpu::packed_size(element_count(weights.shape.from(1)), weights.shape[0] / groups, weights.type);
}

void Convolution::pack(const Geometry& weights, int64_t groups, const void* elements, float* packed, ThreadPool& pool) {
    // Groups, then taps and channels as the depth, then a group's filters.
    const int64_t group_filters = weights.shape[0] / groups;
    Geometry matrices{.type = weights.type, .shape = {groups}, .strides = {group_filters * weights.strides[0]}};
    matrices.shape.append(weights.shape.from(2));
    matrices.strides.append(weights.strides.from(2));
    matrices.shape.append(Shape{weights.shape[1], group_filters});
    matrices.strides.append(Strides{weights.strides[1], weights.strides[0]});
    pack_matrices(matrices, weights.rank() - 1, elements, packed, pool);
}

void Convolution::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const float* source = operands.left;
    if (padding_) {
        constexpr float kZero = 0;
        padding_->run(std::array<const void*, 2>{operands.left, &kZero}, scratch, pool);
        source = reinterpret_cast<const float*>(scratch);
    }
    const auto operands_of = [&](int64_t group) {
        const auto at_group = [&](const float* row) { return row != nullptr ? row + group * group_filters_ : nullptr; };
        const Epilogue& epilogue = operands.epilogue;
        return GemmOperands{.left = source + group * group_channels_ * source_.strides[1],
                            .packed_right = operands.packed_right + group * group_packed_size_,
                            .output = operands.output + group * group_filters_,
                            .epilogue = {at_group(epilogue.bias), at_group(epilogue.residual), epilogue.activation}};
    };
    product_.run(operands_of, pool, scratch + padded_size());
}

}  // namespace sardonyx::cpu
