#include "kernels/cpu/indexing.h"

#include <algorithm>
#include <cstring>

#include "core/element_traits.h"
#include "core/fail.h"
#include "kernels/cpu/element_reader.h"
#include "kernels/cpu/strided.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCostOfAnIndex = 10;

int64_t checked_index(const Source& indices, int64_t position, const Geometry& data, size_t axis) {
    const int64_t index = read_index(indices, position);
    const int64_t size = data.shape[axis];
    require(index >= -size && index < size, "index {} is out of range for axis {}, whose size is {}", index, axis,
            size);
    return index < 0 ? index + size : index;
}

/// The common sizes are spelled out so that the compiler can do without a call.
void copy_bytes(std::byte* destination, const std::byte* source, int64_t size) {
    if (size == sizeof(std::uint32_t)) {
        std::memcpy(destination, source, sizeof(std::uint32_t));
    } else if (size == sizeof(std::uint64_t)) {
        std::memcpy(destination, source, sizeof(std::uint64_t));
    } else {
        std::memcpy(destination, source, size);
    }
}

int64_t count_from(const Geometry& tensor, size_t first_axis) {
    return element_count(tensor.shape.from(first_axis));
}

/// Fills the output with `count` slices of `length` elements. `locate` gives the number of each among those of `data`.
template <typename Locate>
void copy_slices(const Source& data, int64_t count, int64_t length, void* output, ThreadPool& pool,
                 const Locate& locate) {
    const int64_t size = length * static_cast<int64_t>(element_size(data.geometry.type));
    pool.parallel_for(count, kCostOfAnIndex + size / 8, [&](WorkRange range) {
        for (int64_t slice = range.begin; slice < range.end; ++slice) {
            copy_bytes(static_cast<std::byte*>(output) + slice * size,
                       static_cast<const std::byte*>(data.data) + locate(slice) * size, size);
        }
    });
}

/// The number of the slice that a tuple of indices picks, within the batch entry `batch`.
int64_t locate_tuple(const Geometry& data, const Source& indices, int64_t tuple, size_t batch_axes, int64_t batch) {
    const int64_t tuple_length = indices.geometry.shape.back();
    int64_t slice = batch;
    for (int64_t part = 0; part < tuple_length; ++part) {
        const size_t axis = batch_axes + static_cast<size_t>(part);
        slice = slice * data.shape[axis] + checked_index(indices, tuple * tuple_length + part, data, axis);
    }
    return slice;
}

void combine_slice(const RowFunction& combine, ElementType type, const std::byte* update, std::byte* slice,
                   int64_t length) {
    const auto size = static_cast<int64_t>(element_size(type));
    const Converter widen = converter(type, combine.output_type);
    const Converter narrow = converter(combine.output_type, type);
    Block present;
    Block incoming;
    for (int64_t first = 0; first < length; first += kBlockLength) {
        const int64_t count = std::min(kBlockLength, length - first);
        widen(slice + first * size, 1, present.data(), count);
        widen(update + first * size, 1, incoming.data(), count);
        const std::array<const void*, 2> inputs{present.data(), incoming.data()};
        combine.apply(inputs.data(), present.data(), count);
        narrow(present.data(), 1, slice + first * size, count);
    }
}

}  // namespace

int64_t read_index(const Source& indices, int64_t position) {
    return indices.geometry.type == ElementType::kInt64 ? static_cast<const int64_t*>(indices.data)[position]
                                                        : static_cast<const std::int32_t*>(indices.data)[position];
}

void gather(const Source& data, const Source& indices, size_t axis, void* output, ThreadPool& pool) {
    const Geometry& geometry = data.geometry;
    const int64_t picks = indices.geometry.element_count();
    const int64_t outer = element_count(geometry.shape.slice(0, axis));
    copy_slices(data, outer * picks, count_from(geometry, axis + 1), output, pool, [&](int64_t slice) {
        return slice / picks * geometry.shape[axis] + checked_index(indices, slice % picks, geometry, axis);
    });
}

void gather_elements(const Source& data, const Source& indices, size_t axis, void* output, ThreadPool& pool) {
    const auto size = static_cast<int64_t>(element_size(data.geometry.type));
    Geometry others{.shape = indices.geometry.shape, .strides = data.geometry.strides};
    others.strides[axis] = 0;
    pool.parallel_for(others.element_count(), kCostOfAnIndex, [&](WorkRange range) {
        Cursor cursor(others, range.begin);
        for (int64_t position = range.begin; position < range.end; ++position, cursor.advance()) {
            const int64_t index = checked_index(indices, position, data.geometry, axis);
            const int64_t offset = cursor.offset() + index * data.geometry.strides[axis];
            copy_bytes(static_cast<std::byte*>(output) + position * size,
                       static_cast<const std::byte*>(data.data) + offset * size, size);
        }
    });
}

void gather_nd(const Source& data, const Source& indices, size_t batch_axes, void* output, ThreadPool& pool) {
    const Geometry tuples = indices.geometry.without_axis(indices.geometry.rank() - 1);
    const int64_t tuples_per_batch = count_from(tuples, batch_axes);
    const int64_t length = count_from(data.geometry, batch_axes + static_cast<size_t>(indices.geometry.shape.back()));
    copy_slices(data, tuples.element_count(), length, output, pool, [&](int64_t tuple) {
        return locate_tuple(data.geometry, indices, tuple, batch_axes, tuple / tuples_per_batch);
    });
}

void scatter_nd(const Geometry& data, const Source& indices, const void* updates, const RowFunction* combine,
                void* output) {
    const int64_t tuples = indices.geometry.without_axis(indices.geometry.rank() - 1).element_count();
    const int64_t length = count_from(data, static_cast<size_t>(indices.geometry.shape.back()));
    const int64_t size = length * static_cast<int64_t>(element_size(data.type));
    for (int64_t tuple = 0; tuple < tuples; ++tuple) {
        std::byte* slice = static_cast<std::byte*>(output) + locate_tuple(data, indices, tuple, 0, 0) * size;
        const std::byte* update = static_cast<const std::byte*>(updates) + tuple * size;
        if (combine != nullptr) {
            combine_slice(*combine, data.type, update, slice, length);
        } else {
            copy_bytes(slice, update, size);
        }
    }
}

void keep_triangle(const Source& matrices, int64_t diagonal, bool upper, void* output, ThreadPool& pool) {
    const Geometry& geometry = matrices.geometry;
    const auto size = static_cast<int64_t>(element_size(geometry.type));
    const int64_t columns = geometry.shape.back();
    const int64_t rows = geometry.shape[geometry.rank() - 2];
    diagonal = std::clamp(diagonal, -rows - 1, columns);
    pool.parallel_for(geometry.element_count() / columns, kCostOfAnIndex + columns / 2, [&](WorkRange range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            const int64_t border = std::clamp<int64_t>(row % rows + diagonal + (upper ? 0 : 1), 0, columns);
            const int64_t first = row * columns + (upper ? border : 0);
            const int64_t kept = upper ? columns - border : border;
            auto* result = static_cast<std::byte*>(output);
            std::memset(result + row * columns * size, 0, columns * size);
            std::memcpy(result + first * size, static_cast<const std::byte*>(matrices.data) + first * size,
                        kept * size);
        }
    });
}

int64_t count_true(const Source& mask) {
    const auto* flags = static_cast<const std::uint8_t*>(mask.data);
    return std::count_if(flags, flags + mask.geometry.element_count(), [](std::uint8_t flag) { return flag != 0; });
}

void list_true(const Source& mask, int64_t count, int64_t* coordinates) {
    const int64_t total = mask.geometry.element_count();
    Cursor cursor(mask.geometry, 0);
    for (int64_t position = 0, found = 0; position < total && found < count; ++position, cursor.advance()) {
        if (static_cast<const std::uint8_t*>(mask.data)[position] != 0) {
            for (size_t axis = 0; axis < mask.geometry.rank(); ++axis) {
                coordinates[static_cast<int64_t>(axis) * count + found] = cursor.index(axis);
            }
            ++found;
        }
    }
}

}  // namespace sardonyx::cpu
