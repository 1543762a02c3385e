#include "kernels/cpu/movement/scattering.h"

#include <algorithm>
#include <cmath>

#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/type_dispatch.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/strided.h"

namespace sardonyx::cpu {
namespace {

/// With a miss of the cache.
constexpr int64_t kCyclesPerUpdate = 32;

template <typename T, BinaryKind kKind>
void combine_elements(void* elements, const void* updates, int64_t count) {
    using Exact = std::conditional_t<std::is_class_v<T>, float, T>;
    using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint64_t, Exact>;
    using Number = std::conditional_t<kKind == BinaryKind::kAdd || kKind == BinaryKind::kMultiply, Wrapping, Exact>;
    const auto read = [](const void* row, int64_t index) {
        return convert_number<Number>(static_cast<T>(static_cast<const Stored<T>*>(row)[index]));
    };
    const auto combine = [=](int64_t index) {
        Number result = read(elements, index);
        const Number update = read(updates, index);
        if constexpr (kKind == BinaryKind::kAdd) {
            result += update;
        } else if constexpr (kKind == BinaryKind::kMultiply) {
            result *= update;
        } else {
            const bool wins = kKind == BinaryKind::kMin ? update < result : update > result;
            result = wins || std::isnan(update) ? update : result;
        }
        static_cast<T*>(elements)[index] = convert_number<T>(result);
    };
    if (count == 1) {
        return combine(0);  // Entering a vectorised loop would cost more than the work.
    }
    for (int64_t index = 0; index < count; ++index) {
        combine(index);
    }
}

/// Applies updates in units of `length` elements.
struct SliceWriter {
    std::byte* output;
    const std::byte* updates;
    Combiner combine;
    int64_t length;
    int64_t size;

    void write(int64_t slice, int64_t update) const {
        if (combine != nullptr) {
            combine(output + slice * size, updates + update * size, length);
        } else {
            copy_slice(output + slice * size, updates + update * size, size);
        }
    }
};

SliceWriter slice_writer(ElementType type, int64_t length, const void* updates, Combiner combine, void* output) {
    return {static_cast<std::byte*>(output), static_cast<const std::byte*>(updates), combine, length,
            length * static_cast<int64_t>(element_size(type))};
}

}  // namespace

Combiner combiner(BinaryKind kind, ElementType type) {
    return visit_type(type, [kind]<typename T>(std::type_identity<T>) -> Combiner {
        switch (kind) {
            case BinaryKind::kMultiply:
                return combine_elements<T, BinaryKind::kMultiply>;
            case BinaryKind::kMin:
                return combine_elements<T, BinaryKind::kMin>;
            case BinaryKind::kMax:
                return combine_elements<T, BinaryKind::kMax>;
            default:
                return combine_elements<T, BinaryKind::kAdd>;
        }
    });
}

void scatter_nd(const Geometry& data, const Source& indices, const void* updates, Combiner combine, void* output,
                ThreadPool& pool) {
    constexpr int64_t kSliceBytesPerThread = 64;
    const auto indexed_axes = static_cast<size_t>(indices.geometry.shape.back());
    const int64_t tuples = indices.geometry.without_axis(indices.geometry.rank() - 1).element_count();
    const int64_t slices = element_count(data.shape.slice(0, indexed_axes));
    const SliceWriter writer =
        slice_writer(data.type, element_count(data.shape.from(indexed_axes)), updates, combine, output);

    // Every thread reads all the indices and writes only its own part of the output, so that repeated ones cannot race.
    const int64_t parts = std::clamp<int64_t>(writer.size / kSliceBytesPerThread, 1, pool.thread_count());
    pool.parallel_for(parts, tuples * writer.size / 8 / parts, [&](WorkRange range) {
        const int64_t first = slices * range.begin / parts;
        const int64_t last = slices * range.end / parts;
        stoppable_for(tuples, kCyclesPerUpdate + writer.size / 8, [&](int64_t tuple) {
            if (const int64_t slice = locate_tuple(data, indices, tuple, 0, 0); slice >= first && slice < last) {
                writer.write(slice, tuple);
            }
        });
    });
}

void scatter_elements(const Geometry& data, const Source& indices, size_t axis, const void* updates, Combiner combine,
                      void* output, ThreadPool& pool) {
    const Shape& shape = indices.geometry.shape;
    if (element_count(shape) == 0) {
        return;
    }
    Geometry others{.shape = shape, .strides = data.strides};
    others.strides[axis] = 0;
    // Updates that differ on an earlier axis land in different places, so threads can share those axes out.
    const int64_t per_part = element_count(shape.from(axis));
    pool.parallel_for(element_count(shape) / per_part, kCostOfAnIndex * per_part, [&](WorkRange range) {
        const SliceWriter writer = slice_writer(data.type, 1, updates, combine, output);
        const AxisIndices index_at(indices, data, axis);
        const int64_t stride = data.strides[axis];
        const int64_t step = others.strides.back();
        const int64_t row_length = shape.back();
        CheckpointCounter counter;
        Cursor cursor(others, range.begin * per_part);
        for (int64_t row = range.begin * per_part; row < range.end * per_part; row += row_length) {
            const int64_t start = cursor.offset();
            stoppable_for(row_length, kCyclesPerUpdate, [&](int64_t column) {
                writer.write(start + column * step + index_at(row + column) * stride, row + column);
            });
            counter.add(row_length * kCyclesPerUpdate);
            cursor.advance(row_length);
        }
    });
}

void scatter_windows(const Geometry& data, const Source& update, const std::optional<Source>& starts, size_t axis,
                     bool wraps_around, void* output, ThreadPool& pool) {
    const int64_t capacity = data.shape[axis];
    const int64_t steps = update.geometry.shape[axis];
    const int64_t windows = element_count(data.shape.slice(0, axis));
    const int64_t size = element_count(data.shape.from(axis + 1)) * static_cast<int64_t>(element_size(data.type));
    if (steps == 0) {
        return;
    }
    pool.parallel_for(windows, kCostOfAnIndex + steps * size / 8, [&](WorkRange range) {
        for (int64_t window = range.begin; window < range.end; ++window) {
            int64_t start = starts ? read_index(*starts, window / (windows / data.shape[0])) : 0;
            require(wraps_around || (start >= 0 && start <= capacity - steps),
                    "{} steps from index {} do not fit axis {}, whose size is {}", steps, start, axis, capacity);
            start = (start % capacity + capacity) % capacity;
            const int64_t before_end = std::min(steps, capacity - start);
            auto* cache = static_cast<std::byte*>(output) + window * capacity * size;
            const auto* incoming = static_cast<const std::byte*>(update.data) + window * steps * size;
            copy_bytes(incoming, cache + start * size, before_end * size);
            copy_bytes(incoming + before_end * size, cache, (steps - before_end) * size);
        }
    });
}

}  // namespace sardonyx::cpu
