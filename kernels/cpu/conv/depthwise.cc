#include "kernels/cpu/conv/depthwise.h"

#include <algorithm>

#include "core/memory/aligned_memory.h"
#include "kernels/cpu/simd/vectorized.h"

namespace sardonyx::cpu {
namespace {

ConvolutionShape with_a_channel_for_each_filter(ConvolutionShape shape) {
    Shape input = shape.input.shape;
    input[1] = shape.groups = shape.filters;
    shape.input = Geometry::dense(shape.input.type, input, Layout::channels_last(input.size()));
    return shape;
}

template <typename Count>
void repeat_each(const float* source, WorkRange range, Count times, float* destination) {
    vectorized([=] {
        for (int64_t index = range.begin; index < range.end; ++index) {
            std::fill_n(destination + index * times, int64_t{times}, float{source[index]});
        }
    });
}

}  // namespace

DepthwiseConvolution::DepthwiseConvolution(const ConvolutionShape& shape, int threads)
    : walk_(shape.input, shape.window, threads), weight_count_(shape.filters * shape.tap_count()) {
    if (SlidingWalk::suits(shape.window)) {
        sliding_.emplace(shape.input, shape.window, threads);
    }
}

/// One pixel of zeros follows the weights, to serve as padding.
int64_t DepthwiseConvolution::packed_size(const Geometry& weights, int64_t /*groups*/) {
    return weights.element_count() + weights.shape[0];
}

void DepthwiseConvolution::pack(const Geometry& weights, int64_t /*groups*/, const void* elements, float* packed,
                                ThreadPool& pool) {
    const Geometry by_tap = Geometry::dense(weights.type, weights.shape, Layout::with_innermost(0, weights.rank()));
    StridedCopy(weights, by_tap).run(elements, packed, pool);
    std::fill_n(packed + weights.element_count(), weights.shape[0], 0.0F);
}

void DepthwiseConvolution::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const VectorKernels& kernels = vector_kernels();
    const Epilogue& epilogue = operands.epilogue;
    const UnaryFunction early = epilogue.residual == nullptr ? epilogue.activation : UnaryFunction();
    const auto add_residual = [&](int64_t offset, int64_t pixels, int64_t channels) {
        for (int64_t pixel = 0; epilogue.residual != nullptr && pixel < pixels; ++pixel) {
            epilogue.finish_after_bias(operands.output, offset + pixel * walk_.channels(), channels);
        }
    };
    const float* const weights = operands.packed_right;
    if (sliding_) {
        sliding_->run(operands.left, weights + weight_count_, pool, [&](const SlidingBlock& block, int64_t offset) {
            kernels.slide_depthwise(block, weights, epilogue.bias, early, operands.output + offset);
            add_residual(offset + block.first_channel, kSlidingPixels, block.end_channel - block.first_channel);
        });
        return;
    }
    walk_.run(scratch, pool, [&](const WindowWalk::Span& span) {
        kernels.convolve_depthwise(walk_.pixels_of(span, operands.left, operands.output), weights, epilogue.bias,
                                   early);
        add_residual(span.output_offset, 1, span.pixels * walk_.channels());
    });
}

bool MultipliedDepthwiseConvolution::suits(const Shape& weights, int64_t groups) {
    // With more, each channel's filters fill a vector of the general kernel well enough.
    constexpr int64_t kMostFiltersOfAChannel = 8;
    return weights.size() > 2 && groups > 1 && weights[1] == 1 && weights[0] > groups &&
           weights[0] / groups <= kMostFiltersOfAChannel;
}

MultipliedDepthwiseConvolution::MultipliedDepthwiseConvolution(const ConvolutionShape& shape, int threads)
    : input_count_(shape.input.element_count()),
      multiplier_(shape.filters / shape.groups),
      depthwise_(with_a_channel_for_each_filter(shape), threads) {}

size_t MultipliedDepthwiseConvolution::scratch_size() const {
    return aligned_size(depthwise_.scratch_size()) + input_count_ * multiplier_ * sizeof(float);
}

void MultipliedDepthwiseConvolution::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    auto* const repeated = reinterpret_cast<float*>(scratch + aligned_size(depthwise_.scratch_size()));
    pool.parallel_for(input_count_, 1, [&](WorkRange range) {
        multiplier_ == 2 ? repeat_each(operands.left, range, std::integral_constant<int64_t, 2>(), repeated)
                         : repeat_each(operands.left, range, multiplier_, repeated);
    });
    GemmOperands widened = operands;
    widened.left = repeated;
    depthwise_.run(widened, scratch, pool);
}

}  // namespace sardonyx::cpu
