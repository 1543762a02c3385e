#include "kernels/cpu/conv/small_group_convolution.h"

#include <bit>
#include <cstring>

#include "core/checked_arithmetic.h"

namespace sardonyx::cpu {

bool SmallGroupConvolution::suits(const Shape& weights, int64_t groups) {
    if (weights.size() < 3 || groups < 2) {
        return false;
    }
    const int64_t size = weights[1];
    return size >= 2 && size <= vector_kernels().lanes && std::has_single_bit(static_cast<std::uint64_t>(size)) &&
           weights[0] % size == 0 && weights[0] / size == groups;
}

SmallGroupConvolution::SmallGroupConvolution(const ConvolutionShape& shape, int threads)
    : group_size_(shape.filters / shape.groups),
      taps_(shape.tap_count()),
      walk_(shape.input, shape.window, threads, group_size_) {}

int64_t SmallGroupConvolution::packed_size(const Geometry& weights, int64_t /*groups*/) {
    return checked_multiply(round_up(weights.shape[0], vector_kernels().lanes), element_count(weights.shape.from(1)));
}

void SmallGroupConvolution::pack(const Geometry& weights, int64_t /*groups*/, const void* elements, float* packed,
                                 ThreadPool& /*pool*/) {
    const int64_t lanes = vector_kernels().lanes;
    const int64_t channels = weights.shape[0];
    const int64_t size = weights.shape[1];
    const Geometry taps = weights.axes(2, weights.rank());
    for (int64_t first = 0; first < channels; first += lanes) {
        for (int64_t flip = 0; flip < size; ++flip) {
            for (int64_t tap = 0; tap < taps.element_count(); ++tap, packed += lanes) {
                const int64_t tap_offset = taps.offset_of(tap);
                std::fill_n(packed, lanes, 0.0F);
                for (int64_t channel = first; channel < std::min(first + lanes, channels); ++channel) {
                    const int64_t offset = (channel ^ flip) * weights.strides[0] +
                                           (channel & (size - 1)) * weights.strides[1] + tap_offset;
                    // The weights need not be aligned.
                    std::memcpy(&packed[channel - first],
                                static_cast<const std::byte*>(elements) + offset * int64_t{sizeof(float)},
                                sizeof(float));
                }
            }
        }
    }
}

void SmallGroupConvolution::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const VectorKernels& kernels = vector_kernels();
    const Epilogue& epilogue = operands.epilogue;
    const bool finishes_in_registers = epilogue.residual == nullptr && is_clamp(epilogue.activation);
    const SmallGroups groups{group_size_, taps_, operands.packed_right, epilogue.bias,
                             finishes_in_registers ? epilogue.activation : UnaryFunction()};
    walk_.run(scratch, pool, [&](const WindowWalk::Span& span) {
        const PixelSpan<float> pixels = walk_.pixels_of(span, operands.left, operands.output);
        kernels.convolve_small_groups(pixels, groups);
        if (!finishes_in_registers) {
            epilogue.finish_after_bias(operands.output, span.output_offset, pixels.pixels * pixels.channels);
        }
    });
}

}  // namespace sardonyx::cpu
