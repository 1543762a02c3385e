#include "kernels/cpu/reduce/axis_scans.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/rounding.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/type_dispatch.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/reduce/fold_kernels.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kShortestVectorRun = 8;
constexpr int64_t kMostLinesAtOnce = 1024;
constexpr int64_t kCyclesPerElement = 3;

/// Wide enough not to round a sum more than its type must, and unsigned for integers so that they wrap around.
template <typename T>
using Accumulator = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

/// The elements along the axis, for one position on all the other axes.
struct Line {
    int64_t number;
    int64_t start;
    int64_t stride;
    int64_t length;

    [[nodiscard]] int64_t offset(int64_t index) const { return start + index * stride; }
};

void for_each_line(const Geometry& tensor, size_t axis, ThreadPool& pool, FunctionRef<void(const Line&)> visit) {
    const Geometry starts = tensor.without_axis(axis);
    pool.parallel_for(starts.element_count(), kCyclesPerElement * tensor.shape[axis], [&](WorkRange range) {
        Cursor cursor(starts, range.begin);
        for (int64_t number = range.begin; number < range.end; ++number, cursor.advance()) {
            visit({number, cursor.offset(), tensor.strides[axis], tensor.shape[axis]});
        }
    });
}

/// Visits up to `kMostLinesAtOnce` lines at a time, whose starts are evenly spaced.
void for_each_bundle(const Geometry& tensor, size_t axis, ThreadPool& pool,
                     FunctionRef<void(const Line& first, int64_t count, int64_t spacing)> visit) {
    const Geometry starts = coalesced(tensor.without_axis(axis));
    const int64_t total = starts.element_count();
    const int64_t share = std::clamp<int64_t>(ceil_divide(total, pool.thread_count()), 1, kMostLinesAtOnce);
    pool.parallel_for(ceil_divide(total, share), share * tensor.shape[axis], [&](WorkRange range) {
        const int64_t end = std::min(range.end * share, total);
        Cursor cursor(starts, range.begin * share);
        for (int64_t number = range.begin * share; number < end;) {
            const int64_t count =
                std::min({share, end - number, starts.shape.back() - cursor.index(starts.rank() - 1)});
            visit({number, cursor.offset(), tensor.strides[axis], tensor.shape[axis]}, count, starts.strides.back());
            cursor.advance(count);
            number += count;
        }
    });
}

template <typename T>
int64_t find_extreme(const T* input, const Line& line, bool largest, bool prefer_last) {
    using Number = std::conditional_t<std::is_class_v<T>, float, T>;
    const int64_t step = prefer_last ? -1 : 1;
    int64_t best = prefer_last ? line.length - 1 : 0;
    auto best_value = convert_number<Number>(input[line.offset(best)]);
    CheckpointCounter counter;
    for (int64_t index = best + step; index >= 0 && index < line.length && !std::isnan(best_value); index += step) {
        counter.add(kCyclesPerElement);
        const auto value = convert_number<Number>(input[line.offset(index)]);
        if ((largest ? value > best_value : value < best_value) || std::isnan(value)) {
            best = index;
            best_value = value;
        }
    }
    return best;
}

/// For `count` lines that start `spacing` apart. They advance together, in a loop that vectorises.
void find_extremes_across(const float* input, const Line& line, int64_t count, int64_t spacing, bool largest,
                          bool prefer_last, int64_t* positions) {
    const float sign = largest ? 1 : -1;
    std::array<float, kMostLinesAtOnce> best_values;
    std::array<std::int32_t, kMostLinesAtOnce> best;
    stoppable_for(line.length, count + kCyclesPerElement, [&](int64_t step) {
        const auto index = static_cast<std::int32_t>(prefer_last ? line.length - 1 - step : step);
        const float* row = input + line.offset(index);
        if (step == 0) {
            std::fill_n(best.begin(), count, index);
            std::fill_n(best_values.begin(), count, -std::numeric_limits<float>::infinity());
        }
        for (int64_t lane = 0; lane < count; ++lane) {
            const float value = sign * row[lane * spacing];
            const float held = best_values[lane];
            const std::int32_t wins = -(std::int32_t{!(value <= held)} & std::int32_t{!std::isnan(held)});
            best[lane] = (index & wins) | (best[lane] & ~wins);
            best_values[lane] = wins != 0 ? value : held;
        }
    });
    std::copy_n(best.begin(), count, positions);
}

/// Returns false, having done nothing, unless the lines are long contiguous runs, or many lie close together.
bool find_extremes_by_vectors(const Geometry& tensor, size_t axis, bool largest, bool prefer_last, const float* input,
                              int64_t* positions, ThreadPool& pool) {
    const int64_t length = tensor.shape[axis];
    if (tensor.strides[axis] == 1 && length >= kShortestVectorRun && !prefer_last) {
        const FoldKernels& kernels = fold_kernels();
        for_each_line(tensor, axis, pool, [&](const Line& line) {
            float extreme = 0;
            kernels.fold_rows(largest ? BinaryKind::kMax : BinaryKind::kMin, {input + line.start, length}, &extreme);
            positions[line.number] = kernels.find_equal(input + line.start, length, extreme);
        });
        return true;
    }
    const Geometry starts = coalesced(tensor.without_axis(axis));
    const bool lie_close = starts.strides.back() == 1 || length < kShortestVectorRun;
    if (!lie_close || starts.shape.back() < kShortestVectorRun || !std::in_range<std::int32_t>(length)) {
        return false;
    }
    for_each_bundle(tensor, axis, pool, [&](const Line& first, int64_t count, int64_t spacing) {
        find_extremes_across(input, first, count, spacing, largest, prefer_last, positions + first.number);
    });
    return true;
}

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
void accumulate_across(const float* input, float* output, const Line& line, int64_t count, Accumulation how) {
    std::array<Accumulator<float>, kMostLinesAtOnce> totals;
    std::fill_n(totals.begin(), count, how.multiplies ? 1 : 0);
    stoppable_for(line.length, count + kCyclesPerElement, [&](int64_t step) {
        const int64_t offset = line.offset(how.reverse ? line.length - 1 - step : step);
        for (int64_t lane = 0; lane < count; ++lane) {
            const double before = totals[lane];
            totals[lane] = how.multiplies ? before * input[offset + lane] : before + input[offset + lane];
            output[offset + lane] = static_cast<float>(how.exclusive ? before : totals[lane]);
        }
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

void find_extremes(const Geometry& tensor, size_t axis, bool largest, bool prefer_last, const void* input,
                   int64_t* positions, ThreadPool& pool) {
    if (tensor.type == ElementType::kFloat32 &&
        find_extremes_by_vectors(tensor, axis, largest, prefer_last, static_cast<const float*>(input), positions,
                                 pool)) {
        return;
    }
    visit_type(tensor.type, [&]<typename T>(std::type_identity<T>) {
        for_each_line(tensor, axis, pool, [&](const Line& line) {
            positions[line.number] = find_extreme(static_cast<const T*>(input), line, largest, prefer_last);
        });
    });
}

void accumulate_along(const Geometry& tensor, size_t axis, Accumulation how, const void* input, void* output,
                      ThreadPool& pool) {
    const Geometry starts = coalesced(tensor.without_axis(axis));
    if (tensor.type == ElementType::kFloat32 && starts.strides.back() == 1 &&
        starts.shape.back() >= kShortestVectorRun) {
        for_each_bundle(tensor, axis, pool, [&](const Line& first, int64_t count, int64_t /*spacing*/) {
            accumulate_across(static_cast<const float*>(input), static_cast<float*>(output), first, count, how);
        });
        return;
    }
    visit_type(tensor.type, [&]<typename T>(std::type_identity<T>) {
        for_each_line(tensor, axis, pool, [&](const Line& line) {
            accumulate_line(static_cast<const T*>(input), static_cast<T*>(output), line, how);
        });
    });
}

void accumulate_powers_along(const Geometry& tensor, size_t axis, const void* input, void* output, ThreadPool& pool) {
    constexpr int64_t kCyclesPerStep = 64;
    visit_type(tensor.type, [&]<typename T>(std::type_identity<T>) {
        for_each_line(tensor, axis, pool, [&](const Line& line) {
            double total = -std::numeric_limits<double>::infinity();
            stoppable_for(line.length, kCyclesPerStep, [&](int64_t step) {
                total = add_logarithms(total, convert_number<double>(static_cast<const T*>(input)[line.offset(step)]));
                static_cast<T*>(output)[line.offset(step)] = convert_number<T>(total);
            });
        });
    });
}

}  // namespace sardonyx::cpu
