#include "kernels/cpu/reduce/axis_scans.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/type_dispatch.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/reduce/line_bundles.h"
#include "kernels/cpu/simd/vectorized.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerElement = 3;

/// Wide enough not to round a sum more than its type must, and unsigned for integers so that they wrap around.
template <typename T>
using Accumulator = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

template <typename T>
void accumulate_line(const T* input, T* output, const Line& line, Accumulation how) {
    Accumulator<T> total = how.multiplies ? 1 : 0;
    stoppable_for(line.length, kCyclesPerElement, [&](int64_t step) {
        const int64_t offset = line.offset(how.reverse ? line.length - 1 - step : step);
        const Accumulator<T> before = total;
        const auto next = convert_number<Accumulator<T>>(input[offset]);
        total = how.multiplies ? total * next : total + next;
        output[offset] = convert_number<T>(how.exclusive ? before : total);
    });
}

/// The same for `count` lines that lie side by side. They advance together, in a loop that vectorises.
template <typename T>
void accumulate_across(const T* input, T* output, const Line& line, int64_t count, Accumulation how) {
    std::array<Accumulator<T>, kMostLinesAtOnce> running;
    std::fill_n(running.begin(), count, how.multiplies ? 1 : 0);
    for_each_stretch(line.length, count + kCyclesPerElement, [&](int64_t begin, int64_t end) {
        vectorized([=, totals = running.data()] {
            for (int64_t step = begin; step < end; ++step) {
                const int64_t offset = line.offset(how.reverse ? line.length - 1 - step : step);
                for (int64_t lane = 0; lane < count; ++lane) {
                    const Accumulator<T> before = totals[lane];
                    const auto next = static_cast<Accumulator<T>>(input[offset + lane]);
                    const Accumulator<T> after = how.multiplies ? before * next : before + next;
                    totals[lane] = after;
                    output[offset + lane] = static_cast<T>(how.exclusive ? before : after);
                }
            }
        });
    });
}

template <typename T>
void accumulate_bundles(const LineBundles& bundles, const T* input, T* output, Accumulation how, ThreadPool& pool) {
    bundles.for_each(1, pool, [&](const Bundle& bundle) {
        if (bundles.are_adjacent()) {
            accumulate_across(input, output, bundle.first, bundle.count, how);
            return;
        }
        LineTile tile;
        auto* const elements = static_cast<T*>(tile.data());
        bundle.gather(input, kElementTypeOf<T>, kElementTypeOf<T>, tile);
        accumulate_across(elements, elements, {.stride = bundle.count, .length = bundle.first.length}, bundle.count,
                          how);
        bundle.scatter(elements, kElementTypeOf<T>, output);
    });
}

/// log(exp(left) + exp(right)), with no power that could overflow.
double add_logarithms(double left, double right) {
    if (left == right) {
        return left + std::numbers::ln2;  // Also for two infinities, whose difference would be NaN.
    }
    return std::max(left, right) + std::log1p(std::exp(-std::abs(left - right)));
}

}  // namespace

void accumulate_along(const Geometry& tensor, size_t axis, Accumulation how, const void* input, void* output,
                      ThreadPool& pool) {
    const LineBundles bundles(tensor, axis);
    visit_type(tensor.type, [&]<typename T>(std::type_identity<T>) {
        if constexpr (sizeof(T) >= sizeof(float)) {
            if (bundles.are_worthwhile()) {
                accumulate_bundles(bundles, static_cast<const T*>(input), static_cast<T*>(output), how, pool);
                return;
            }
        }
        for_each_line(tensor, axis, kCyclesPerElement, pool, [&](const Line& line) {
            accumulate_line(static_cast<const T*>(input), static_cast<T*>(output), line, how);
        });
    });
}

void accumulate_powers_along(const Geometry& tensor, size_t axis, const void* input, void* output, ThreadPool& pool) {
    constexpr int64_t kCyclesPerStep = 64;
    visit_type(tensor.type, [&]<typename T>(std::type_identity<T>) {
        for_each_line(tensor, axis, kCyclesPerStep, pool, [&](const Line& line) {
            double total = -std::numeric_limits<double>::infinity();
            stoppable_for(line.length, kCyclesPerStep, [&](int64_t step) {
                total = add_logarithms(total, convert_number<double>(static_cast<const T*>(input)[line.offset(step)]));
                static_cast<T*>(output)[line.offset(step)] = convert_number<T>(total);
            });
        });
    });
}

}  // namespace sardonyx::cpu
