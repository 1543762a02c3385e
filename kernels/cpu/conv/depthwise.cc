#include "kernels/cpu/conv/depthwise.h"

#include <algorithm>

namespace sardonyx::cpu {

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

}  // namespace sardonyx::cpu
