#include "kernels/cpu/depthwise.h"

namespace sardonyx::cpu {

int64_t DepthwiseConvolution::packed_size(const Geometry& weights, int64_t /*groups*/) {
    return weights.element_count();
}

void DepthwiseConvolution::pack(const Geometry& weights, int64_t /*groups*/, const void* elements, float* packed,
                                ThreadPool& pool) {
    const Geometry by_tap = Geometry::dense(weights.type, weights.shape, Layout::with_innermost(0, weights.rank()));
    StridedCopy(weights, by_tap).run(elements, packed, pool);
}

void DepthwiseConvolution::run(const ProductOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const VectorKernels& kernels = vector_kernels();
    const Epilogue& epilogue = operands.epilogue;
    walk_.run(scratch, pool, [&](const WindowWalk::Span& span) {
        const PixelSpan<float> pixels = walk_.pixels_of(span, operands.left, operands.output);
        if (epilogue.residual == nullptr) {
            kernels.convolve_depthwise(pixels, operands.packed_right, epilogue.bias, epilogue.activation);
            return;
        }
        const int64_t count = pixels.pixels * pixels.channels;
        kernels.convolve_depthwise(pixels, operands.packed_right, epilogue.bias, {});
        kernels.apply_binary(BinaryKind::kAdd, pixels.output, epilogue.residual + span.output_offset, pixels.output,
                             count);
        kernels.apply_unary(epilogue.activation, pixels.output, pixels.output, count);
    });
}

}  // namespace sardonyx::cpu
