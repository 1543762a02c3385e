#include "kernels/cpu/movement/indexing.h"

#include "kernels/common/strided.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/element_traits.h"

namespace sardonyx::cpu {
namespace {

int64_t count_from(const Geometry& tensor, size_t first_axis) {
    return element_count(tensor.shape.from(first_axis));
}

/// Fills the output with `rows` rows of `columns` slices, each of `length` elements. `locator_of(row)` gives the
/// function from a column to the number of its slice among those of `data`.
template <typename LocatorOf>
void copy_slices(const Source& data, int64_t rows, int64_t columns, int64_t length, void* output, ThreadPool& pool,
                 const LocatorOf& locator_of) {
    const int64_t slice_size = length * static_cast<int64_t>(element_size(data.geometry.type));
    // Local copies stay in registers, though the bytes that are written could alias anything.
    const auto copy_range = [&](const WorkRange range, const auto size) {
        const int64_t width = columns;
        const auto locate_row = locator_of;
        const auto* source = static_cast<const std::byte*>(data.data);
        std::byte* destination = static_cast<std::byte*>(output) + range.begin * size;
        for (int64_t row = range.begin / width; row * width < range.end; ++row) {
            const auto locate = locate_row(row);
            const int64_t end = std::min(width, range.end - row * width);
            for (int64_t column = std::max<int64_t>(range.begin - row * width, 0); column < end; ++column) {
                copy_slice(destination, source + locate(column) * size, size);
                destination += size;
            }
        }
    };
    pool.parallel_for(rows * columns, kCostOfAnIndex + slice_size / 8, [&](WorkRange range) {
        switch (slice_size) {
            case 1:
                return copy_range(range, std::integral_constant<int64_t, 1>());
            case 4:
                return copy_range(range, std::integral_constant<int64_t, 4>());
            case 8:
                return copy_range(range, std::integral_constant<int64_t, 8>());
            default:
                return copy_range(range, slice_size);
        }
    });
}

}  // namespace

void AxisIndices::refuse(int64_t index, size_t axis, int64_t size) {
    fail(ErrorCode::kInvalidArgument, "index {} is out of range for axis {}, whose size is {}", index, axis, size);
}

void gather(const Source& data, const Source& indices, size_t axis, void* output, ThreadPool& pool) {
    const Geometry& geometry = data.geometry;
    const AxisIndices index_at(indices, geometry, axis);
    const auto locator_of = [index_at, size = geometry.shape[axis]](int64_t outer) {
        return [index_at, start = outer * size](int64_t pick) { return start + index_at(pick); };
    };
    copy_slices(data, element_count(geometry.shape.slice(0, axis)), indices.geometry.element_count(),
                count_from(geometry, axis + 1), output, pool, locator_of);
}

void gather_elements(const Source& data, const Source& indices, size_t axis, void* output, ThreadPool& pool) {
    Geometry others{.shape = indices.geometry.shape, .strides = data.geometry.strides};
    others.strides[axis] = 0;
    const Geometry rows = coalesced(others.without_axis(others.rank() - 1));
    const int64_t columns = others.shape.back();
    const int64_t step = others.strides.back();
    const int64_t stride = data.geometry.strides[axis];
    const AxisIndices index_at(indices, data.geometry, axis);
    copy_slices(data, rows.element_count(), columns, 1, output, pool, [&](int64_t row) {
        return [=, start = rows.rank() == 1 ? row * rows.strides[0] : rows.offset_of(row)](int64_t column) {
            return start + column * step + index_at(row * columns + column) * stride;
        };
    });
}

void gather_nd(const Source& data, const Source& indices, size_t batch_axes, void* output, ThreadPool& pool) {
    const Geometry tuples = indices.geometry.without_axis(indices.geometry.rank() - 1);
    const int64_t per_batch = count_from(tuples, batch_axes);
    const int64_t length = count_from(data.geometry, batch_axes + static_cast<size_t>(indices.geometry.shape.back()));
    copy_slices(data, tuples.element_count() / per_batch, per_batch, length, output, pool, [&](int64_t batch) {
        return [&, batch](int64_t tuple) {
            return locate_tuple(data.geometry, indices, batch * per_batch + tuple, batch_axes, batch);
        };
    });
}

}  // namespace sardonyx::cpu
