#include "kernels/cuda/movement/indexing.h"

#include <algorithm>

#include "kernels/cuda/movement/indexed_rows.cuh"
#include "kernels/cuda/movement/positions.cuh"
#include "kernels/cuda/movement/reduced_updates.cuh"

namespace sardonyx::cuda {
namespace {

/// Gives the axes of `walked` from `first` on the strides of `part`.
void follow(Geometry& walked, size_t first, const Geometry& part) {
    std::ranges::copy(part.strides, walked.strides.begin() + first);
}

/// The rows are numbered in row-major order.
GatherRows rows_of(const Indexing& indexing) {
    const Geometry table = in_bytes(indexing.table);
    const Geometry& indices = indexing.indices;
    const size_t axis = indexing.axis;
    Geometry table_part = absent(indexing.listed.shape);
    Geometry index_part = table_part;
    size_t tuple_length = 1;
    if (indexing.kind == Indexing::Kind::kGatherElements) {
        follow(table_part, 0, table);
        table_part.strides[axis] = 0;
        follow(index_part, 0, indices);
    } else if (indexing.kind == Indexing::Kind::kGather) {
        follow(table_part, 0, table.axes(0, axis));
        follow(index_part, axis, indices);
        follow(table_part, axis + indices.rank(), table.axes(axis + 1, table.rank()));
    } else {
        tuple_length = static_cast<size_t>(indices.shape.back());
        follow(table_part, 0, table.axes(0, axis));
        follow(index_part, 0, indices.axes(0, indices.rank() - 1));
        follow(table_part, indices.rank() - 1, table.axes(axis + tuple_length, table.rank()));
    }

    const int size = size_of_elements(table);
    std::array tensors{in_bytes(indexing.listed), table_part, index_part};
    const int64_t row_size = take_rows(tensors, {size, size, 0}) * size;
    IndexedRows rows{.walk = Walk<3>(tensors),
                     .index_type = indices.type,
                     .tuple_length = static_cast<int>(tuple_length),
                     .tuple_step = indexing.kind == Indexing::Kind::kGatherNd ? indices.strides.back() : 0};
    for (size_t part = 0; part < tuple_length; ++part) {
        rows.axes[part] = {table.shape[axis + part], table.strides[axis + part]};
    }
    const std::uint64_t offset_bits =
        stride_bits(tensors[0]) | stride_bits(tensors[1]) | stride_bits(table.axes(axis, axis + tuple_length));
    return {RowWords(rows.walk.piece_count(), row_size, offset_bits), rows};
}

/// The rows of a row-major tensor, which begin at an axis.
RowWords rows_from(const Geometry& tensor, size_t axis) {
    const int64_t row_size = element_count(tensor.shape.from(axis)) * size_of_elements(tensor);
    return {element_count(tensor.shape.slice(0, axis)), row_size, 0};
}

template <typename Fold>
Job fold_updates(const Indexing& indexing, const Fold& fold) {
    const auto [words, rows] = rows_of(indexing);
    const int64_t tasks = indexing.listed.element_count();
    const int64_t updates = tasks != 0 ? rows.walk.piece_count() : 0;
    const Extent row_length(words.row_size() / size_of_elements(indexing.table));
    Job job;
    const size_t order = reserve_entries(job, updates);
    append_sort(job, UpdateOrder{rows, order}, 1, updates);
    append(job, job_of(ReduceUpdates<Fold>{tasks, updates, row_length, order, indexing.table.type, fold}));
    return job;
}

}  // namespace

Job gather(const Indexing& indexing) {
    return word_job(rows_of(indexing));
}

Job scatter(const Indexing& indexing) {
    const auto [words, rows] = rows_of(indexing);
    const Tickets tickets{rows, Extent(words.row_size())};
    const int64_t updates = rows.walk.piece_count();
    const int64_t slots = ceil_divide(static_cast<int64_t>(indexing.table.byte_size()), greatest(words.row_size(), 1));
    Job job{.scratch_size = storage_size(ElementType::kInt64, slots)};
    const int64_t drawing = words.count() != 0 ? updates : 0;
    append(job, job_of(DrawTickets{drawing, tickets, true}));
    append(job, job_of(DrawTickets{drawing, tickets, false}));
    append(job, word_job(ScatterRows{words, tickets}, 2));
    return job;
}

Job scatter(const Indexing& indexing, BinaryKind reduction) {
    const ElementType type = indexing.table.type;
    if (type == ElementType::kFloat64) {
        return fold_updates(indexing, Combining<double>{type, reduction});
    }
    return is_float(type) ? fold_updates(indexing, Combining<float>{type, reduction})
                          : fold_updates(indexing, Combining<int64_t>{type, reduction});
}

Job scatter_means(const Indexing& indexing) {
    const ElementType type = indexing.table.type;
    if (type == ElementType::kFloat64) {
        return fold_updates(indexing, AveragingFloats<double>());
    }
    return is_float(type) ? fold_updates(indexing, AveragingFloats<float>())
                          : fold_updates(indexing, AveragingIntegers());
}

Job write_windows(const Geometry& update, const Geometry& output, size_t axis, ElementType start_type,
                  bool wraps_around) {
    return word_job(WindowWrite{.words = rows_from(update, axis + 1),
                                .steps = Extent(update.shape[axis]),
                                .windows_per_entry = Extent(element_count(update.shape.slice(1, axis))),
                                .capacity = output.shape[axis],
                                .start_type = start_type,
                                .wraps_around = wraps_around},
                    1);
}

Job one_hot(ElementType index_type, const Geometry& output, size_t axis) {
    return word_job(OneHot{.words = rows_from(output, output.rank()),
                           .inner = Extent(element_count(output.shape.from(axis + 1))),
                           .depth = Extent(output.shape[axis]),
                           .index_type = index_type},
                    2);
}

Job reverse_sequences(const Geometry& tensor, ElementType length_type, bool time_first) {
    return word_job(SequenceReversal{.words = rows_from(tensor, 2),
                                     .second_axis = Extent(tensor.shape[1]),
                                     .steps = tensor.shape[time_first ? 0 : 1],
                                     .length_type = length_type,
                                     .time_first = time_first});
}

}  // namespace sardonyx::cuda
