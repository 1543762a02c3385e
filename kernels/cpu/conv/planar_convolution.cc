#include "kernels/cpu/conv/planar_convolution.h"

#include "core/rounding.h"
#include "kernels/cpu/movement/copy.h"
#include "kernels/cpu/reduce/fold_kernels.h"

namespace sardonyx::cpu {
namespace {

/// The input under a stretch stays in the first-level cache from one filter to the next.
constexpr int64_t kStretchLength = 512;

}  // namespace

bool PlanarConvolution::suits(const Shape& weights, int64_t groups) {
    // Each filter reads the input anew, and many channels usually arrive channels-last.
    constexpr int64_t kMostFilters = 7;
    constexpr int64_t kMostFiltersInGroup = 4;
    constexpr int64_t kMostChannelsInGroup = 16;
    return weights.size() >= 3 && groups >= 1 && weights[0] <= kMostFilters &&
           weights[0] / groups <= kMostFiltersInGroup && weights[1] <= kMostChannelsInGroup;
}

PlanarConvolution::PlanarConvolution(const ConvolutionShape& shape, int /*threads*/)
    : source_(shape.input),
      output_(Geometry::dense(shape.input.type, shape.output_shape())),
      groups_(shape.groups),
      output_rows_(output_.without_axis(output_.rank() - 1).without_axis(1)) {
    if (shape.is_padded() || shape.input.strides.back() != 1) {
        source_ = Geometry::dense(shape.input.type, shape.padded_shape());
        padding_ = padding_into(shape, source_);
    }
    source_rows_ = {.shape = output_rows_.shape, .strides = {source_.strides[0]}};
    Geometry taps{.shape = {source_.shape[1] / groups_}, .strides = {source_.strides[1]}};
    for (size_t index = 0; index < shape.window.size(); ++index) {
        const WindowAxis& axis = shape.window[index];
        source_rows_.strides.push_back(axis.stride * source_.strides[index + 2]);
        taps.shape.push_back(axis.taps);
        taps.strides.push_back(axis.dilation * source_.strides[index + 2]);
    }
    source_rows_.strides.pop_back();
    tap_offsets_.resize(taps.element_count());
    for (int64_t tap = 0; tap < std::ssize(tap_offsets_); ++tap) {
        tap_offsets_[tap] = taps.offset_of(tap);
    }
}

int64_t PlanarConvolution::packed_size(const Geometry& weights, int64_t /*groups*/) {
    return weights.element_count();
}

void PlanarConvolution::pack(const Geometry& weights, int64_t /*groups*/, const void* elements, float* packed,
                             ThreadPool& pool) {
    StridedCopy(weights, Geometry::dense(weights.type, weights.shape)).run(elements, packed, pool);
}

void PlanarConvolution::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    GemmOperands padded = operands;
    if (padding_) {
        constexpr float kZero = 0;
        padding_->run(std::array<const void*, 2>{operands.left, &kZero}, scratch, pool);
        padded.left = reinterpret_cast<const float*>(scratch);
    }
    const int64_t width = output_.shape.back();
    const int64_t stretches = ceil_divide(width, kStretchLength);
    // A cycle for each vector of 8 outputs and each tap, and about 4 more to finish the vector.
    const int64_t cost = output_.shape[1] * (std::ssize(tap_offsets_) + 4) * (std::min(width, kStretchLength) / 8 + 1);
    pool.parallel_for(output_rows_.element_count() * stretches, cost, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t first = task % stretches * kStretchLength;
            convolve_stretch(padded, task / stretches, first, std::min(kStretchLength, width - first));
        }
    });
}

void PlanarConvolution::convolve_stretch(const GemmOperands& operands, int64_t row, int64_t first,
                                         int64_t count) const {
    const Epilogue& epilogue = operands.epilogue;
    const int64_t group_filters = output_.shape[1] / groups_;
    const int64_t group_stride = source_.shape[1] / groups_ * source_.strides[1];
    const float* source = operands.left + source_rows_.offset_of(row) + first;
    int64_t offset = output_rows_.offset_of(row) + first;
    for (int64_t filter = 0; filter < output_.shape[1]; ++filter, offset += output_.strides[1]) {
        fold_kernels().sum_weighted_rows({.source = source + filter / group_filters * group_stride,
                                          .offsets = tap_offsets_,
                                          .weights = operands.packed_right + filter * std::ssize(tap_offsets_),
                                          .bias = epilogue.bias != nullptr ? epilogue.bias[filter] : 0,
                                          .output = operands.output + offset,
                                          .length = count});
        epilogue.finish_after_bias(operands.output, offset, count);
    }
}

}  // namespace sardonyx::cpu
