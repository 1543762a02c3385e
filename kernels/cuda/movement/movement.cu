#include "kernels/cuda/movement/movement.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/movement/copies.cuh"

namespace sardonyx::cuda {
namespace {

int size_of_elements(const Geometry& tensor) {
    return static_cast<int>(element_size(tensor.type));
}

/// Gives the axes of `walked` from `first` on the strides of `part`.
void follow(Geometry& walked, size_t first, const Geometry& part) {
    std::ranges::copy(part.strides, walked.strides.begin() + first);
}

/// Its tasks are in row-major order.
IndexedCopy indexed_copy(const Indexing& indexing) {
    const auto& [kind, axis, table, indices, listed] = indexing;
    Geometry table_part = absent(listed.shape);
    Geometry index_part = absent(listed.shape);
    size_t tuple_length = 1;
    if (kind == Indexing::Kind::kGatherElements) {
        follow(table_part, 0, table);
        table_part.strides[axis] = 0;
        follow(index_part, 0, indices);
    } else if (kind == Indexing::Kind::kGather) {
        follow(table_part, 0, table.axes(0, axis));
        follow(index_part, axis, indices);
        follow(table_part, axis + indices.rank(), table.axes(axis + 1, table.rank()));
    } else {
        tuple_length = static_cast<size_t>(indices.shape.back());
        follow(table_part, 0, table.axes(0, axis));
        follow(index_part, 0, indices.axes(0, indices.rank() - 1));
        follow(table_part, indices.rank() - 1, table.axes(axis + tuple_length, table.rank()));
    }

    Walk<3> walk({listed, table_part, index_part});
    if (walk.step(0) == 1 && walk.step(1) == 1 && walk.step(2) == 0) {
        walk = walk.in_pieces_of(kChunkBytes / size_of_elements(table));
    }
    IndexedCopy copy{.tasks = walk.piece_count(),
                     .element_size = size_of_elements(table),
                     .step = IndexedCopy::Step::kGather,
                     .walk = walk,
                     .index_type = indices.type,
                     .tuple_length = static_cast<int>(tuple_length),
                     .tuple_step = kind == Indexing::Kind::kGatherNd ? indices.strides.back() : 0};
    for (size_t part = 0; part < tuple_length; ++part) {
        copy.axes[part] = {table.shape[axis + part], table.strides[axis + part]};
    }
    return copy;
}

}  // namespace

Job strided_copy(const Geometry& source, const Geometry& destination) {
    Walk<2> walk = Walk<2>::in_memory_order({destination, source});
    if (walk.step(0) == 1 && walk.step(1) == 1) {
        walk = walk.in_pieces_of(kChunkBytes / size_of_elements(source));
    }
    return job_of(StridedCopy{walk.piece_count(), size_of_elements(source), walk});
}

Job pad(const Geometry& input, const Geometry& output, const Shape& before, PadMode mode) {
    PaddedCopy copy{.tasks = output.element_count(),
                    .element_size = size_of_elements(output),
                    .mode = mode,
                    .rank = static_cast<int>(output.rank())};
    const Layout layout = output.nearest_layout();
    for (size_t index = 0; index < output.rank(); ++index) {
        const size_t axis = layout.axis_at(output.rank() - 1 - index);
        const int64_t cropped = clamped(-before[axis], 0, input.shape[axis]);
        const int64_t start = clamped(before[axis], 0, output.shape[axis]);
        const int64_t kept = least(input.shape[axis] - cropped, output.shape[axis] - start);
        require(kept > 0 || mode == PadMode::kConstant, "axis {} is empty, so only a constant can pad it", axis);
        copy.input_offset += cropped * input.strides[axis];
        copy.axes[index] = {output.shape[axis], start, kept, input.strides[axis]};
    }
    return job_of(copy);
}

Job keep_triangle(const Geometry& matrices, bool upper, ElementType diagonal_type) {
    return job_of(TriangleCopy{.tasks = matrices.element_count(),
                               .element_size = size_of_elements(matrices),
                               .rows = matrices.shape[matrices.rank() - 2],
                               .columns = matrices.shape.back(),
                               .upper = upper,
                               .diagonal_type = diagonal_type});
}

Job gather(const Indexing& indexing) {
    return job_of(indexed_copy(indexing));
}

Job scatter(const Indexing& indexing) {
    using Step = IndexedCopy::Step;
    const auto run = [planned = indexed_copy(indexing)](const Addresses& at, Queue& queue) {
        IndexedCopy copy = planned;
        for (const Step step : {Step::kClearTickets, Step::kClaim, Step::kScatter}) {
            copy.step = step;
            launch(copy, at, queue);
        }
    };
    return {run, storage_size(ElementType::kInt64, indexing.table.element_count())};
}

}  // namespace sardonyx::cuda
