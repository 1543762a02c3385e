#include "kernels/cpu/pool/pooling_indices.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/movement/copy_slice.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerValue = 32;

Geometry pixel_numbering(const Shape& image, bool column_major) {
    Shape order;
    for (size_t axis = 0; axis < image.size(); ++axis) {
        order.insert(column_major ? 0 : axis, static_cast<int64_t>(axis));
    }
    return Geometry::dense(ElementType::kInt64, image, Layout(order));
}

bool indices_fit_windows(const Geometry& values, const Window& window, const int64_t* indices, const Shape& counted) {
    const int64_t count = values.element_count();
    if (element_count(counted) == 0) {
        return false;
    }
    Cursor value(values, 0);
    for (int64_t item = 0; item < count; ++item, value.advance()) {
        checkpoint(kCyclesPerValue);
        int64_t index = indices[item];
        for (size_t axis = window.size(); axis-- > 0; index /= counted[axis + 2]) {
            const int64_t tap = index % counted[axis + 2] - window[axis].position(value.index(axis + 2), 0);
            if (tap < 0 || tap >= window[axis].taps) {
                return false;
            }
        }
        if (index != value.index(0) * counted[1] + value.index(1)) {
            return false;
        }
    }
    return true;
}

}  // namespace

IndexedMaxPooling::IndexedMaxPooling(const Geometry& input, const Window& window, bool column_major, int threads)
    : input_(input),
      numbering_(pixel_numbering(input.shape.from(2), column_major)),
      column_major_(column_major),
      walk_(input, window, threads) {}

template <typename T>
void IndexedMaxPooling::pool_span(const WindowWalk::Span& span, const T* input, T* maxima, int64_t* indices) const {
    using Limits = std::numeric_limits<T>;
    const PixelSpan<T> pixels = walk_.pixels_of(span, input, maxima);
    const int64_t channels = pixels.channels;
    const int64_t area = numbering_.element_count();
    for (int64_t pixel = 0; pixel < pixels.pixels; ++pixel) {
        T* const largest = pixels.output + pixel * channels;
        int64_t* const places = indices + span.output_offset + pixel * channels;
        std::fill_n(largest, channels, Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
        std::fill_n(places, channels, -1);
        for (const Tap& tap : span.taps) {
            const int64_t offset = span.input_offset + pixel * pixels.input_step + tap.input_offset;
            const int64_t within = offset / channels % area;
            const int64_t place = offset - within * channels + (column_major_ ? numbering_.offset_of(within) : within);
            const bool is_first = &tap == span.taps.data();
            for (int64_t channel = 0; channel < channels; ++channel) {
                const T value = input[offset + channel];
                // The first NaN is the maximum.
                const int64_t wins = is_first | (!(value <= largest[channel]) & !std::isnan(largest[channel]));
                // Arithmetic in place of a branch, which would be mispredicted half of the time.
                places[channel] += wins * (place + channel * area - places[channel]);
                largest[channel] = std::isnan(value) ? value : std::max(largest[channel], value);
            }
        }
    }
}

void IndexedMaxPooling::run(const void* input, void* maxima, int64_t* indices, std::byte* scratch,
                            ThreadPool& pool) const {
    walk_.run(scratch, pool, [&](const WindowWalk::Span& span) {
        const auto pool_as = [&]<typename T>(T) {
            pool_span(span, static_cast<const T*>(input), static_cast<T*>(maxima), indices);
        };
        switch (input_.type) {
            case ElementType::kFloat64:
                return pool_as(double{});
            case ElementType::kInt8:
                return pool_as(std::int8_t{});
            case ElementType::kUInt8:
                return pool_as(std::uint8_t{});
            default:
                return pool_as(float{});
        }
    });
}

void unpool(const Geometry& values, const Window& window, const Geometry& output, const void* elements,
            const int64_t* indices, void* result) {
    Geometry implied = output;
    bool fits_output = true;
    for (size_t axis = 0; axis < window.size(); ++axis) {
        implied.shape[axis + 2] = window[axis].input_size;
        fits_output = fits_output && window[axis].input_size <= output.shape[axis + 2];
    }
    const bool counts_implied = fits_output && implied.shape != output.shape &&
                                !indices_fit_windows(values, window, indices, output.shape) &&
                                indices_fit_windows(values, window, indices, implied.shape);

    const auto size = static_cast<int64_t>(element_size(values.type));
    const int64_t count = values.element_count();
    const int64_t limit = counts_implied ? implied.element_count() : output.element_count();
    zero_bytes(result, output.byte_size());
    stoppable_for(count, kCyclesPerValue, [&](int64_t item) {
        const int64_t index = indices[item];
        require(index >= 0 && index < limit, "index {} is out of range for an output of {} elements", index, limit);
        const int64_t offset = counts_implied ? implied.offset_of(index) : index;
        copy_slice(static_cast<std::byte*>(result) + offset * size,
                   static_cast<const std::byte*>(elements) + item * size, size);
    });
}

}  // namespace sardonyx::cpu
