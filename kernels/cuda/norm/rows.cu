#include "kernels/cuda/norm/rows.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/norm/plain_rows.cuh"
#include "kernels/cuda/norm/rows.cuh"

namespace sardonyx::cuda {
namespace {

constexpr int kLeastBlockSize = 128;
constexpr int kTeamForParts = 256;

RowOperand row_operand(const Geometry& input, const Shape& shape, int64_t row_length, int lanes) {
    using enum RowOperand::Reach;
    if (input.type == ElementType::kUndefined) {
        return {};
    }
    const Geometry spread = coalesced(input.broadcast_to(shape));
    const int64_t run = spread.shape.back();
    const bool holds_pieces = row_length % lanes == 0 && run % lanes == 0;
    return {Locator(spread), run % row_length == 0 ? kRow : (holds_pieces ? kPiece : kElement)};
}

/// The distance between an input's rows, if it is even and they consist of whole pieces.
std::optional<int64_t> plain_row_stride(const Geometry& input, const Shape& shape, int64_t row_length, int lanes) {
    if (input.type == ElementType::kUndefined) {
        return 0;
    }
    const Geometry spread = coalesced(input.broadcast_to(shape));
    const bool has_even_rows = spread.rank() == 1 || (spread.rank() == 2 && spread.shape[1] == row_length);
    const int64_t stride = spread.rank() == 1 ? row_length : spread.strides[0];
    const bool is_plain = has_even_rows && spread.strides.back() == 1 && row_length % lanes == 0 && stride % lanes == 0;
    return is_plain ? std::optional(stride) : std::nullopt;
}

/// Does what `pass` does with rows of one part, by the plain kernel where the inputs allow it.
template <typename T, typename Statistic>
Job map_whole_rows(const RowPass<T, Statistic>& pass, const Grid& grid, const Shape& shape,
                   std::span<const Geometry> inputs) {
    PlainRowPass<T, Statistic> plain{pass.statistic, static_cast<int>(pass.row_length), pass.rows};
    for (size_t input = 0; input < inputs.size(); ++input) {
        const std::optional<int64_t> stride = plain_row_stride(inputs[input], shape, pass.row_length, kPackLanes<T>);
        if (!stride) {
            return job_of(pass, grid);
        }
        plain.row_strides[input] = *stride;
    }
    return {[plain, pass, grid](const Addresses& at, Queue& queue) {
        if (plain.can_read(at)) {
            launch(plain, grid, at, queue);
        } else {
            launch(pass, grid, at, queue);
        }
    }};
}

template <typename T, typename Statistic>
Job map_rows(const Statistic& statistic, const Shape& shape, int64_t row_length, std::span<const Geometry> inputs) {
    constexpr int kLanes = kPackLanes<T>;
    const auto threads = static_cast<std::uint64_t>(ceil_divide(row_length, kLanes * kPiecesPerThread));
    const int team = threads <= kMaxTeamSize ? static_cast<int>(std::bit_ceil(threads)) : kTeamForParts;
    const int64_t parts = ceil_divide(row_length, team * kLanes * kPiecesPerThread);
    const bool is_aligned = row_length % kLanes == 0;
    RowPass<T, Statistic> pass{.statistic = statistic,
                               .lane_shift = is_aligned ? 0 : std::countr_zero(static_cast<unsigned>(team)),
                               .rows = element_count(shape) / row_length,
                               .row_length = row_length,
                               .parts = Extent(parts)};
    std::ranges::transform(inputs, pass.inputs.begin(),
                           [&](const Geometry& input) { return row_operand(input, shape, row_length, kLanes); });
    const int teams_per_block = team > kWarpSize ? 1 : kLeastBlockSize / team;
    const Grid grid{blocks_for(pass.rows * parts, teams_per_block), dim3(team, teams_per_block)};
    if (parts == 1) {
        return map_whole_rows(pass, grid, shape, inputs);
    }

    const MergeSummaries<Statistic> merge{pass.rows, team_for(parts), statistic, parts, static_cast<float>(row_length)};
    const auto run = [pass, grid, merge](const Addresses& at, Queue& queue) {
        RowPass<T, Statistic> staged = pass;
        staged.stage = RowStage::kSummarize;
        launch(staged, grid, at, queue);
        launch(merge, at, queue);
        staged.stage = RowStage::kMap;
        launch(staged, grid, at, queue);
    };
    return {run, merge.scratch_size()};
}

}  // namespace

Job softmax(const Geometry& tensor, int64_t row_length, bool logarithm) {
    const Geometry rows = Geometry::dense(tensor.type, {tensor.element_count()});
    return with_float_type(tensor.type, [&]<typename T>() {
        return map_rows<T>(SoftmaxStatistic{logarithm}, rows.shape, row_length, {&rows, 1});
    });
}

Job normalize(const Normalization& layer) {
    const Shape& shape = layer.tensor.shape;
    return with_float_type(layer.tensor.type, [&]<typename T>() {
        return map_rows<T>(MomentStatistic{layer.epsilon, layer.subtracts_mean}, shape,
                           element_count(shape.from(layer.axis)),
                           std::array{layer.data, layer.gain, layer.shift, layer.residual});
    });
}

}  // namespace sardonyx::cuda
