#include "kernels/cpu/axis_scans.h"

#include <cmath>

#include "core/number_conversion.h"
#include "core/type_dispatch.h"
#include "kernels/cpu/strided.h"

namespace sardonyx::cpu {
namespace {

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
    pool.parallel_for(starts.element_count(), 3 * tensor.shape[axis], [&](WorkRange range) {
        Cursor cursor(starts, range.begin);
        for (int64_t number = range.begin; number < range.end; ++number, cursor.advance()) {
            visit({number, cursor.offset(), tensor.strides[axis], tensor.shape[axis]});
        }
    });
}

template <typename T>
int64_t find_extreme(const T* input, const Line& line, bool largest, bool prefer_last) {
    using Number = std::conditional_t<std::is_class_v<T>, float, T>;
    const int64_t step = prefer_last ? -1 : 1;
    int64_t best = prefer_last ? line.length - 1 : 0;
    auto best_value = convert_number<Number>(input[line.offset(best)]);
    for (int64_t index = best + step; index >= 0 && index < line.length && !std::isnan(best_value); index += step) {
        const auto value = convert_number<Number>(input[line.offset(index)]);
        if ((largest ? value > best_value : value < best_value) || std::isnan(value)) {
            best = index;
            best_value = value;
        }
    }
    return best;
}

template <typename T>
void sum_line(const T* input, T* output, const Line& line, bool exclusive, bool reverse) {
    Accumulator<T> total = 0;
    for (int64_t step = 0; step < line.length; ++step) {
        const int64_t offset = line.offset(reverse ? line.length - 1 - step : step);
        const Accumulator<T> before = total;
        total += convert_number<Accumulator<T>>(input[offset]);
        output[offset] = convert_number<T>(exclusive ? before : total);
    }
}

}  // namespace

void find_extremes(const Geometry& tensor, size_t axis, bool largest, bool prefer_last, const void* input,
                   int64_t* positions, ThreadPool& pool) {
    visit_type(tensor.type, [&]<typename T>(std::type_identity<T>) {
        for_each_line(tensor, axis, pool, [&](const Line& line) {
            positions[line.number] = find_extreme(static_cast<const T*>(input), line, largest, prefer_last);
        });
    });
}

void cumulative_sum(const Geometry& tensor, size_t axis, bool exclusive, bool reverse, const void* input, void* output,
                    ThreadPool& pool) {
    visit_type(tensor.type, [&]<typename T>(std::type_identity<T>) {
        for_each_line(tensor, axis, pool, [&](const Line& line) {
            sum_line(static_cast<const T*>(input), static_cast<T*>(output), line, exclusive, reverse);
        });
    });
}

void fill_range(ElementType type, const void* start, const void* delta, void* output, int64_t count) {
    visit_type(type, [&]<typename T>(std::type_identity<T>) {
        const auto first = convert_number<Accumulator<T>>(*static_cast<const T*>(start));
        const auto step = convert_number<Accumulator<T>>(*static_cast<const T*>(delta));
        for (int64_t index = 0; index < count; ++index) {
            static_cast<T*>(output)[index] = convert_number<T>(first + static_cast<Accumulator<T>>(index) * step);
        }
    });
}

}  // namespace sardonyx::cpu
