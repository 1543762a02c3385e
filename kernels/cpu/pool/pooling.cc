#include "kernels/cpu/pool/pooling.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "kernels/cpu/quantized/simd/integer_kernels.h"

namespace sardonyx::cpu {
namespace {

void pool_doubles(const PixelSpan<double>& span, bool maximum, double scale) {
    for (int64_t pixel = 0; pixel < span.pixels; ++pixel) {
        for (int64_t channel = 0; channel < span.channels; ++channel) {
            double result = maximum ? -std::numeric_limits<double>::infinity() : 0;
            for (const Tap& tap : span.taps) {
                const double value = span.input[pixel * span.input_step + tap.input_offset + channel];
                result = maximum && !std::isnan(value) ? std::max(result, value) : result + value;
            }
            span.output[pixel * span.channels + channel] = maximum ? result : result * scale;
        }
    }
}

/// Windows that are one pixel apart are like more channels, which fill the vectors of a heat map or a mask too.
template <typename T>
PixelSpan<T> filling_vectors(PixelSpan<T> span, int64_t lanes) {
    if (span.input_step == span.channels && span.channels % lanes != 0) {
        span.channels *= std::exchange(span.pixels, 1);
    }
    return span;
}

}  // namespace

void Pooling::run(const void* input, void* output, std::byte* scratch, ThreadPool& pool) const {
    const VectorKernels& kernels = vector_kernels();
    const bool maximum = kind_ == PoolingKind::kMaximum;
    walk_.run(scratch, pool, [&](const WindowWalk::Span& span) {
        const int64_t counted =
            kind_ == PoolingKind::kAverageWithPadding ? span.taps_with_padding : std::ssize(span.taps);
        const double scale = kind_ == PoolingKind::kSum ? 1 : 1 / static_cast<double>(std::max<int64_t>(counted, 1));
        if (type_ == ElementType::kInt8 || type_ == ElementType::kUInt8) {
            const auto bytes =
                walk_.pixels_of(span, static_cast<const std::uint8_t*>(input), static_cast<std::uint8_t*>(output));
            integer_kernels().pool_bytes(filling_vectors(bytes, kernels.lanes * int64_t{sizeof(float)}),
                                         type_ == ElementType::kInt8);
            return;
        }
        if (type_ == ElementType::kFloat64) {
            pool_doubles(walk_.pixels_of(span, static_cast<const double*>(input), static_cast<double*>(output)),
                         maximum, scale);
            return;
        }
        const PixelSpan<float> pixels = filling_vectors(
            walk_.pixels_of(span, static_cast<const float*>(input), static_cast<float*>(output)), kernels.lanes);
        if (maximum) {
            kernels.pool_maximum(pixels);
        } else {
            kernels.pool_sum(pixels, static_cast<float>(scale));
        }
    });
}

}  // namespace sardonyx::cpu
