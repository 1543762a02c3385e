#include "kernels/cuda/gemm/split_product.h"

#include <algorithm>
#include <cstring>

#include "core/checked_arithmetic.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/gemm/split_finish.cuh"

namespace sardonyx::cuda {
namespace {

/// The library's fastest kernels want each row of the sums aligned.
constexpr int64_t kColumnMultiple = 8;

/// The lines of a factor's pieces, and behind them their scales. Lines that only pad it may hold anything.
struct PieceLayout {
    int64_t lines;
    int64_t depth;

    [[nodiscard]] Geometry geometry() const {
        return Geometry::dense(ElementType::kFloat16, {1, lines, kPieceRuns * depth});
    }
    [[nodiscard]] size_t scales_offset() const {
        return static_cast<size_t>(checked_multiply(lines, kPieceRuns * depth * int64_t{sizeof(__half)}));
    }
    [[nodiscard]] size_t size() const { return scales_offset() + lines * sizeof(LineScale); }

    [[nodiscard]] LineSplitting splitting(int64_t real_lines, int64_t line_stride, int low_run) const {
        return {real_lines, team_for(depth / LineSplitting::kLanes), depth, line_stride, scales_offset(), low_run};
    }
};

PieceLayout layout_of_weights(int64_t depth, int64_t columns) {
    return {round_up(columns, kColumnMultiple), depth};
}

bool has_aligned_lines(const Geometry& matrix, size_t depth_axis) {
    const size_t line_axis = 1 - depth_axis;
    return matrix.strides[depth_axis] == 1 &&
           (matrix.shape[line_axis] == 1 || matrix.strides[line_axis] % kPackLanes<float> == 0);
}

}  // namespace

size_t split_weights_size(int64_t depth, int64_t columns) {
    return layout_of_weights(depth, columns).size();
}

void split_weight_column(std::span<const float> elements, int64_t column, int64_t columns, std::byte* pieces) {
    const int64_t depth = std::ssize(elements);
    float largest = 0;
    for (const float element : elements) {
        largest = std::fabs(element) > largest ? std::fabs(element) : largest;
    }
    const int shift = shift_for(largest);
    Splitter splitter{power_of_two(shift)};
    __half* high = reinterpret_cast<__half*>(pieces) + column * kPieceRuns * depth;
    for (int64_t index = 0; index < depth; ++index) {
        splitter.split(elements[index], high[index], high[kRightLowRun * depth + index]);
    }
    std::copy_n(high, depth, high + 2 * depth);
    const LineScale scale{splitter.magnitudes / static_cast<float>(depth), static_cast<std::int16_t>(shift),
                          splitter.is_lossy};
    std::memcpy(pieces + layout_of_weights(depth, columns).scales_offset() + column * sizeof(scale), &scale,
                sizeof(scale));
}

std::optional<Job> multiply_in_pieces(Blas& blas, const Geometry& left, const Geometry& right, const Epilogue& epilogue,
                                      const std::byte* pieces) {
    const int64_t rows = left.shape[0];
    const int64_t depth = left.shape[1];
    const int64_t columns = right.shape[1];
    // The library meets only scratch memory that has room for the whole bucket, so it makes one call for all of that.
    const PieceLayout of_left{row_bucket(rows), depth};
    const PieceLayout of_right = layout_of_weights(depth, columns);
    if (!blas.split_policy().splits(of_left.lines, depth, columns, pieces != nullptr) || !has_aligned_lines(left, 1) ||
        !has_aligned_lines(right, 0)) {
        return std::nullopt;
    }
    std::optional<Job> job = blas.plan_sums(of_left.geometry(), of_right.geometry().transposed(Shape{0, 2, 1}));
    if (!job) {
        return std::nullopt;
    }
    const size_t left_offset = job->reserve(of_left.size());
    const size_t right_offset = job->reserve(pieces != nullptr ? 0 : of_right.size());
    const size_t sums_offset =
        job->reserve(Geometry::dense(ElementType::kFloat32, {of_left.lines, of_right.lines}).byte_size());

    const int64_t blocks_across = ceil_divide(columns, kWarpSize * SplitFinish::kColumns);
    const int64_t blocks_down = ceil_divide(rows, SplitFinish::kWarps * SplitFinish::kRows);
    const Grid grid{blocks_for(blocks_across * blocks_down, 1), dim3(kWarpSize, SplitFinish::kWarps)};
    const SplitFinish finish{.rows = rows,
                             .columns = columns,
                             .depth = depth,
                             .left_stride = left.strides[0],
                             .right_stride = right.strides[1],
                             .sums_stride = of_right.lines,
                             .blocks_across = Divisor(blocks_across),
                             .activation = epilogue.activation,
                             .has_bias = epilogue.bias.has_value(),
                             .has_residual = epilogue.residual.has_value()};

    job->run = [=, add_up = std::move(job->run)](const Addresses& at, Queue& queue) {
        std::byte* const left_pieces = at.scratch + left_offset;
        const std::byte* const right_pieces = pieces != nullptr ? pieces : at.scratch + right_offset;
        std::byte* const sums = at.scratch + sums_offset;
        if (pieces == nullptr) {
            launch(of_right.splitting(columns, finish.right_stride, kRightLowRun),
                   at.with({at.inputs[1]}, at.scratch + right_offset), queue);
        }
        launch(of_left.splitting(rows, finish.left_stride, kLeftLowRun), at.with({at.inputs[0]}, left_pieces), queue);
        add_up(at.with({left_pieces, right_pieces}, sums), queue);
        launch(finish, grid,
               at.with({at.inputs[0], at.inputs[1], at.inputs[2], at.inputs[3], sums,
                        left_pieces + of_left.scales_offset(), right_pieces + of_right.scales_offset()},
                       at.output),
               queue);
    };
    return job;
}

}  // namespace sardonyx::cuda
