#include "kernels/cpu/axis_scans.h"

#include <cmath>

#include "core/number_conversion.h"
#include "core/type_dispatch.h"

namespace sardonyx::cpu {
namespace {

/// Wide enough not to round a sum more than its type must, and unsigned for integers so that they wrap around.
template <typename T>
using Accumulator = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;

template <typename T>
int64_t find_extreme(const T* row, int64_t length, bool largest, bool prefer_last) {
    using Number = std::conditional_t<std::is_class_v<T>, float, T>;
    const int64_t step = prefer_last ? -1 : 1;
    int64_t best = prefer_last ? length - 1 : 0;
    auto best_value = convert_number<Number>(row[best]);
    for (int64_t index = best + step; index >= 0 && index < length && !std::isnan(best_value); index += step) {
        const auto value = convert_number<Number>(row[index]);
        if ((largest ? value > best_value : value < best_value) || std::isnan(value)) {
            best = index;
            best_value = value;
        }
    }
    return best;
}

template <typename T>
void sum_row(const T* input, T* output, int64_t length, bool exclusive, bool reverse) {
    Accumulator<T> total = 0;
    for (int64_t step = 0; step < length; ++step) {
        const int64_t index = reverse ? length - 1 - step : step;
        const Accumulator<T> before = total;
        total += convert_number<Accumulator<T>>(input[index]);
        output[index] = convert_number<T>(exclusive ? before : total);
    }
}

}  // namespace

void find_extremes(const Rows& rows, bool largest, bool prefer_last, const void* input, int64_t* positions,
                   ThreadPool& pool) {
    visit_type(rows.type, [&]<typename T>(std::type_identity<T>) {
        pool.parallel_for(rows.count, 2 * rows.length, [&](WorkRange range) {
            for (int64_t row = range.begin; row < range.end; ++row) {
                positions[row] = find_extreme(static_cast<const T*>(input) + row * rows.length, rows.length, largest, prefer_last);
            }
        });
    });
}

void cumulative_sum(const Rows& rows, bool exclusive, bool reverse, const void* input, void* output, ThreadPool& pool) {
    visit_type(rows.type, [&]<typename T>(std::type_identity<T>) {
        pool.parallel_for(rows.count, 3 * rows.length, [&](WorkRange range) {
            for (int64_t start = range.begin * rows.length; start < range.end * rows.length; start += rows.length) {
                sum_row(static_cast<const T*>(input) + start, static_cast<T*>(output) + start, rows.length, exclusive, reverse);
            }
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
