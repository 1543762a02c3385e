#include "kernels/cpu/resample/resize_tables.h"

#include <algorithm>
#include <array>
#include <limits>

#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerTap = 10;

double round_position(double position, NearestRounding rounding, bool shrinks) {
    switch (rounding) {
        case NearestRounding::kHalfDown:
            return std::ceil(position - 0.5);
        case NearestRounding::kHalfUp:
            return std::floor(position + 0.5);
        case NearestRounding::kUp:
            return std::ceil(position);
        case NearestRounding::kUpIfShrinking:
            return shrinks ? std::ceil(position) : std::floor(position);
        default:
            return std::floor(position);
    }
}

/// Zero times an infinity is NaN, so a position that falls on one element takes half of it twice.
template <typename T>
void avoid_zero_weight(WeightedOffset<T>& first, WeightedOffset<T>& second) {
    if (first.weight == 0 || second.weight == 0) {
        first = {first.weight != 0 ? first.offset : second.offset, (first.weight + second.weight) / 2};
        second = first;
    }
}

double clamped_position(const ResizeAxis& axis, int64_t output) {
    return std::clamp(axis.position(output), -1.0, static_cast<double>(axis.input_size));
}

/// `std::floor` is a call on the oldest processors, which would be most of the work for a long recording.
int64_t input_at_or_before(double position) {
    const auto truncated = static_cast<int64_t>(position);
    return truncated - (static_cast<double>(truncated) > position ? 1 : 0);
}

/// Antialiasing widens the filter by as much as the axis shrinks.
double sharpness_of(const ResizeAxis& axis, const ResizeMethod& method) {
    return method.antialias ? std::min(axis.scale, 1.0) : 1;
}

/// A recording's table is as long as its output, so this case is worked out in a loop that vectorises.
template <typename T>
void write_linear_terms(const ResizeAxis axis, const TablePlacement placement, std::span<WeightedOffset<T>> terms) {
    constexpr std::int32_t kBatch = 256;
    const auto last_input = static_cast<double>(axis.input_size - 1);
    std::array<std::int32_t, kBatch> inputs;
    std::array<double, kBatch> fractions;
    for (int64_t first = 0; 2 * first < std::ssize(terms); first += kBatch) {
        const auto count = static_cast<std::int32_t>(std::min<int64_t>(kBatch, std::ssize(terms) / 2 - first));
        const auto first_output = static_cast<double>(placement.first_output + first);
        for (std::int32_t index = 0; index < count; ++index) {
            const double unclamped = ((first_output + index) * axis.step + axis.origin) / axis.divisor;
            const double position = std::min(std::max(unclamped, 0.0), last_input);
            inputs[index] = static_cast<std::int32_t>(position);
            fractions[index] = position - inputs[index];
        }
        WeightedOffset<T>* pair = &terms[2 * first];
        for (std::int32_t index = 0; index < count; ++index, pair += 2) {
            const int64_t offset = (inputs[index] - placement.first_input) * placement.stride;
            const double fraction = fractions[index];
            pair[0] = {offset, static_cast<T>(1 - fraction)};
            pair[1] = {offset + placement.stride, static_cast<T>(fraction)};
            if (fraction < std::numeric_limits<T>::min()) [[unlikely]] {
                pair[0] = pair[1] = {offset, 0.5};
            }
        }
        checkpoint(count * kCyclesPerTap);
    }
}

}  // namespace

CountedVector<int64_t> nearest_offsets(const ResizeAxis& axis, NearestRounding rounding, int64_t stride) {
    constexpr double kMaxExactFloat = 0x1p22;
    CountedVector<int64_t> offsets;
    offsets.reserve(axis.output_size);
    stoppable_for(axis.output_size, kCyclesPerTap, [&](int64_t output) {
        double position = std::clamp(axis.position(output), 0.0, static_cast<double>(axis.input_size - 1));
        if (position < kMaxExactFloat) {
            // A scale is a rounded float32, and rounding the position alike makes 11 over 1.1 come to 10.
            position = static_cast<float>(position);
        }
        offsets.push_back(static_cast<int64_t>(round_position(position, rounding, axis.scale < 1)) * stride);
    });
    return offsets;
}

int64_t interpolation_taps(const ResizeAxis& axis, const ResizeMethod& method) {
    const int reach = method.interpolation == Interpolation::kCubic ? 2 : 1;
    return 2 * static_cast<int64_t>(std::ceil(reach / sharpness_of(axis, method)));
}

int64_t first_interpolation_tap(const ResizeAxis& axis, int64_t taps, int64_t output) {
    return input_at_or_before(clamped_position(axis, output)) - taps / 2 + 1;
}

template <typename T>
void write_interpolation_terms(const ResizeAxis& axis, const ResizeMethod& method, const TablePlacement& placement,
                               std::span<WeightedOffset<T>> terms) {
    const int64_t taps = interpolation_taps(axis, method);
    const double sharpness = sharpness_of(axis, method);
    const bool sums_to_one = sharpness == 1 && !method.exclude_outside;
    const auto offset_of = [=](int64_t input) {
        return (std::clamp<int64_t>(input, 0, axis.input_size - 1) - placement.first_input) * placement.stride;
    };
    if (taps == 2 && sums_to_one && axis.input_size <= std::numeric_limits<std::int32_t>::max()) {
        write_linear_terms(axis, placement, terms);
        return;
    }
    const auto weight_of = [=](int64_t input, double position) {
        if (method.exclude_outside && (input < 0 || input >= axis.input_size)) {
            return 0.0;
        }
        const double distance = std::abs(static_cast<double>(input) - position) * sharpness;
        return method.interpolation == Interpolation::kCubic ? cubic_weight(distance, method.cubic_slope)
                                                             : std::max(1 - distance, 0.0);
    };
    stoppable_for(std::ssize(terms) / taps, taps * kCyclesPerTap, [=](int64_t output) {
        const double position = clamped_position(axis, placement.first_output + output);
        const int64_t first = input_at_or_before(position) - taps / 2 + 1;
        double total = sums_to_one ? 1 : 0;
        for (int64_t input = first; !sums_to_one && input < first + taps; ++input) {
            total += weight_of(input, position);
        }
        const double scale = total != 0 ? 1 / total : 0;
        for (int64_t tap = 0; tap < taps; ++tap) {
            terms[output * taps + tap] = {offset_of(first + tap),
                                          static_cast<T>(weight_of(first + tap, position) * scale)};
        }
        if (taps == 2) {
            avoid_zero_weight(terms[2 * output], terms[2 * output + 1]);
        }
    });
}

template void write_interpolation_terms(const ResizeAxis&, const ResizeMethod&, const TablePlacement&,
                                        std::span<WeightedOffset<float>>);
template void write_interpolation_terms(const ResizeAxis&, const ResizeMethod&, const TablePlacement&,
                                        std::span<WeightedOffset<double>>);

}  // namespace sardonyx::cpu
