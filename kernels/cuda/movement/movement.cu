#include "kernels/cuda/movement/movement.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/fail.h"
#include "kernels/cuda/job_sequence.h"
#include "kernels/cuda/movement/copies.cuh"
#include "kernels/cuda/movement/padding.cuh"

namespace sardonyx::cuda {
namespace {

/// A destination and its source, coalesced, with the axes in the order of the destination's memory.
using CopyPair = std::array<Geometry, 2>;

CopyPair copy_pair(const Geometry& source, const Geometry& destination) {
    const Layout layout = destination.nearest_layout();
    CopyPair pair{destination.in_order_of(layout), source.in_order_of(layout)};
    coalesce(pair);
    return pair;
}

template <typename Word>
Job transpose_job(const TransposeTiles& cut) {
    const int64_t tiles = cut.matrices.piece_count() * cut.tiles_down.size() * cut.tiles_across.size();
    const size_t shared_bytes = sizeof(Word) * cut.tile_rows.value() * cut.pitch();
    return job_of(TiledTranspose<Word>{cut}, Grid{blocks_for(tiles, 1), TransposeTiles::kThreads, shared_bytes});
}

/// Nothing unless the two have no gaps along different axes, and those span enough to keep a block busy.
std::optional<Job> transposition(const CopyPair& pair) {
    constexpr int64_t kTileElements = TransposeTiles::kTileElements;
    constexpr int64_t kUsualTileRows = 64;
    const auto& [destination, source] = pair;
    const size_t last = source.rank() - 1;
    const auto across = static_cast<size_t>(std::ranges::find(source.strides, 1) - source.strides.begin());
    if (destination.strides[last] != 1 || across >= last || source.strides[last] == 0) {
        return std::nullopt;
    }
    const int64_t rows = source.shape[last];
    const int64_t columns = source.shape[across];
    if (rows * columns < TransposeTiles::kThreads) {
        return std::nullopt;
    }

    const int64_t height = least(rows, greatest(kUsualTileRows, kTileElements / columns));
    const int64_t width = height * columns <= kTileElements ? columns : kTileElements / height / kWarpSize * kWarpSize;
    const auto matrices_of = [&](const Geometry& tensor) { return tensor.without_axis(last).without_axis(across); };
    const TransposeTiles cut{.rows = rows,
                             .columns = columns,
                             .source_stride = source.strides[last],
                             .destination_stride = destination.strides[across],
                             .tile_rows = Divisor(height),
                             .tile_columns = Divisor(width),
                             .tiles_down = Extent(ceil_divide(rows, height)),
                             .tiles_across = Extent(ceil_divide(columns, width)),
                             .matrices = Walk<2>({matrices_of(destination), matrices_of(source)})};
    switch (size_of_elements(source)) {
        case 1:
            return transpose_job<std::uint8_t>(cut);
        case 2:
            return transpose_job<std::uint16_t>(cut);
        case 4:
            return transpose_job<std::uint32_t>(cut);
        default:
            return transpose_job<std::uint64_t>(cut);
    }
}

/// Nothing if the starts of the rows have more axes than that.
template <size_t kAxes>
std::optional<RowCopy<kAxes>> row_copy(CopyPair pair, int input = 0, int64_t output_offset = 0) {
    const int64_t row_size = take_rows(pair, {1, 1}) * size_of_elements(pair[0]);
    pair = {in_bytes(pair[0]), in_bytes(pair[1])};
    coalesce(pair);
    if (pair[0].rank() > kAxes) {
        return std::nullopt;
    }
    const std::uint64_t offset_bits = stride_bits(pair[0]) | stride_bits(pair[1]) | output_offset;
    return RowCopy<kAxes>{RowWords(pair[0].element_count(), row_size, offset_bits), Walk<2, kAxes>(pair), output_offset,
                          input};
}

Job joint_job(const RowCopies& planned) {
    return {[planned](const Addresses& at, Queue& queue) {
        RowCopies kernel = planned;
        for (int part = 0; part < kernel.count; ++part) {
            RowCopy<RowCopies::kAxes>& copy = kernel.copies[part];
            copy.words.align_with(at.inputs[copy.input], at.output);
            kernel.first_blocks[part + 1] = kernel.first_blocks[part] + blocks_for(copy.words);
        }
        launch(kernel, Grid{kernel.first_blocks[kernel.count], RowCopies::kThreads}, at, queue);
    }};
}

/// Has a job for one input read that one, and write so many bytes into the output.
Job redirected(Job job, int input, int64_t output_offset) {
    return {[run = std::move(job.run), input, output_offset](const Addresses& at, Queue& queue) {
        run(at.with({at.inputs[input]}, static_cast<std::byte*>(at.output) + output_offset), queue);
    }};
}

}  // namespace

Job strided_copy(const Geometry& source, const Geometry& destination) {
    const CopyPair pair = copy_pair(source, destination);
    std::optional<Job> job = transposition(pair);
    return job ? std::move(*job) : word_job(row_copy<kMaxRank>(pair).value());
}

Job concatenate(std::span<const Geometry> inputs, const Geometry& output, size_t axis, int64_t start) {
    Job job;
    RowCopies joint{};
    for (int index = 0; index < std::ssize(inputs); start += inputs[index++].shape[axis]) {
        const Geometry& input = inputs[index];
        if (input.element_count() == 0) {
            continue;
        }
        const int64_t offset = start * output.strides[axis] * size_of_elements(output);
        const CopyPair pair = copy_pair(input, {output.type, input.shape, output.strides});
        if (std::optional<Job> transposing = transposition(pair)) {
            append(job, redirected(std::move(*transposing), index, offset));
        } else if (const auto copy = row_copy<RowCopies::kAxes>(pair, index, offset)) {
            joint.copies[joint.count++] = *copy;
        } else {
            append(job, word_job(row_copy<kMaxRank>(pair, index, offset).value(), index));
        }
    }
    append(job, joint_job(joint));
    return job;
}

Job tile(const Geometry& input, const Geometry& output) {
    // Each axis becomes two, and the input does not move along the outer one.
    Geometry source{input.type};
    Geometry destination{output.type};
    for (size_t axis = 0; axis < input.rank(); ++axis) {
        const int64_t size = input.shape[axis];
        const std::array<std::array<int64_t, 3>, 2> parts{{{output.shape[axis] / size, 0, size * output.strides[axis]},
                                                           {size, input.strides[axis], output.strides[axis]}}};
        for (const auto& [count, source_stride, destination_stride] : parts) {
            if (count == 1) {
                continue;
            }
            if (source.rank() == kMaxRank) {
                return pad(input, output, Shape(output.rank()), PadMode::kWrap);
            }
            source.shape.push_back(count);
            source.strides.push_back(source_stride);
            destination.strides.push_back(destination_stride);
        }
    }
    destination.shape = source.shape;
    return strided_copy(source, destination);
}

Job pad(const Geometry& input, const Geometry& output, const Shape& before, PadMode mode) {
    const Geometry source = in_bytes(input);
    PaddedCopy copy{.element_size = size_of_elements(output), .mode = mode};
    int64_t row_size = copy.element_size;
    std::uint64_t offset_bits = 0;
    const Layout layout = output.nearest_layout();
    for (size_t position = output.rank(); position-- > 0;) {
        const size_t axis = layout.axis_at(position);
        const int64_t size = source.shape[axis];
        const int64_t stride = source.strides[axis];
        const bool is_unchanged = before[axis] == 0 && size == output.shape[axis];
        if (is_unchanged && (size == 1 || (copy.rank == 0 && stride == row_size))) {
            row_size *= size;
            continue;
        }
        const int64_t cropped = clamped(-before[axis], 0, size);
        const int64_t start = clamped(before[axis], 0, output.shape[axis]);
        const int64_t kept = least(size - cropped, output.shape[axis] - start);
        require(kept > 0 || mode == PadMode::kConstant, "axis {} is empty, so only a constant can pad it", axis);
        copy.input_offset += cropped * stride;
        copy.axes[copy.rank++] = {Extent(output.shape[axis]), start, kept, stride};
        offset_bits |= static_cast<std::uint64_t>(stride);
    }
    const int64_t rows = row_size != 0 ? static_cast<int64_t>(output.byte_size()) / row_size : 0;
    copy.words = RowWords(rows, row_size, offset_bits);
    return word_job(copy);
}

Job keep_triangle(const Geometry& matrices, bool upper, ElementType diagonal_type) {
    return word_job(TriangleCopy{.words = RowWords(matrices.element_count(), size_of_elements(matrices), 0),
                                 .rows = Extent(matrices.shape[matrices.rank() - 2]),
                                 .columns = Extent(matrices.shape.back()),
                                 .upper = upper,
                                 .diagonal_type = diagonal_type});
}

}  // namespace sardonyx::cuda
