#include "kernels/cpu/gemm/generic_gemm.h"

#include <Eigen/Core>

#include "kernels/common/strided.h"
#include "kernels/cpu/simd/double_kernels.h"

namespace sardonyx::cpu {
namespace {

/// Fixed, so that results do not depend on the number of threads.
constexpr int64_t kRowsPerTask = 64;

/// A task multiplies about this many elements of the right operand, so that a run can be stopped between two.
constexpr int64_t kRightElementsPerTask = 1 << 19;
constexpr int64_t kLeastTaskColumns = 16;

template <typename T>
void multiply_stacks(const MatrixStacks& stacks, const T* left, const T* right, T* output, ThreadPool& pool) {
    using RowMajor = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    using Input = Eigen::Map<const RowMajor>;
    const Geometry left_stack = stacks.left.axes(0, stacks.batch_axes());
    const Geometry right_stack = stacks.right.axes(0, stacks.batch_axes());
    const int64_t rows = stacks.rows();
    const int64_t depth = stacks.depth();
    const int64_t columns = stacks.columns();
    const bool transposed = columns > 1 && stacks.right.strides.back() != 1;
    const int64_t task_columns = round_up(kRightElementsPerTask / (depth + 1) + 1, kLeastTaskColumns);
    const int64_t tasks_across = ceil_divide(columns, task_columns);
    const int64_t tasks_per_matrix = ceil_divide(rows, kRowsPerTask) * tasks_across;
    const int64_t cost = std::min(rows, kRowsPerTask) * depth * std::min(columns, task_columns);

    pool.parallel_for(left_stack.element_count() * tasks_per_matrix, cost, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t matrix = task / tasks_per_matrix;
            const int64_t first_row = task % tasks_per_matrix / tasks_across * kRowsPerTask;
            const int64_t height = std::min(kRowsPerTask, rows - first_row);
            const int64_t first_column = task % tasks_across * task_columns;
            const int64_t width = std::min(task_columns, columns - first_column);
            const Input block(left + left_stack.offset_of(matrix) + first_row * depth, height, depth);
            const T* factor = right + right_stack.offset_of(matrix);
            Eigen::Map<RowMajor> result(output + (matrix * rows + first_row) * columns, height, columns);
            if (transposed) {
                result.middleCols(first_column, width).noalias() =
                    block * Input(factor + first_column * depth, width, depth).transpose();
            } else {
                result.middleCols(first_column, width).noalias() =
                    block * Input(factor, depth, columns).middleCols(first_column, width);
            }
        }
    });
}

/// Cuts a stack of products into a few tasks for each thread. `kernel` gives the same bits however they are cut.
template <typename T>
void run_in_blocks(void (*kernel)(const RowsByColumns<T>&), const MatrixStacks& stacks, const T* left, const T* right,
                   T* output, ThreadPool& pool) {
    constexpr int64_t kMostRows = 256;
    constexpr int64_t kColumnGrain = 256 / sizeof(T);
    const Geometry left_stack = stacks.left.axes(0, stacks.batch_axes());
    const Geometry right_stack = stacks.right.axes(0, stacks.batch_axes());
    const int64_t rows = stacks.rows();
    const int64_t depth = stacks.depth();
    const int64_t columns = stacks.columns();
    const int64_t wanted = ceil_divide(2 * int64_t{pool.thread_count()}, left_stack.element_count());
    const int64_t task_rows = std::min(
        round_up(ceil_divide(rows, std::max<int64_t>(wanted * kColumnGrain / columns, 1)), int64_t{8}), kMostRows);
    const int64_t row_tasks = ceil_divide(rows, task_rows);
    const int64_t widest =
        std::min(ceil_divide(columns, ceil_divide(wanted, row_tasks)), kRightElementsPerTask / (depth + 1) + 1);
    const int64_t task_columns = round_up(widest, kColumnGrain);
    const int64_t tasks_across = ceil_divide(columns, task_columns);
    const int64_t cost = (std::min(rows, task_rows) + 4) * (depth + 1) * (std::min(columns, task_columns) / 8 + 1);
    pool.parallel_for(left_stack.element_count() * row_tasks * tasks_across, cost, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            const int64_t matrix = task / tasks_across / row_tasks;
            const int64_t row = task / tasks_across % row_tasks * task_rows;
            const int64_t column = task % tasks_across * task_columns;
            kernel({.left = left + left_stack.offset_of(matrix) + row * depth,
                    .left_stride = depth,
                    .right = right + right_stack.offset_of(matrix) + column * stacks.right.strides.back(),
                    .right_row_stride = stacks.right.strides[stacks.batch_axes()],
                    .right_column_stride = stacks.right.strides.back(),
                    .output = output + (matrix * rows + row) * columns + column,
                    .output_stride = columns,
                    .rows = std::min(task_rows, rows - row),
                    .depth = depth,
                    .columns = std::min(task_columns, columns - column)});
        }
    });
}

/// The offset of a tap within one channel of the input, or nothing if it lies in the padding.
std::optional<int64_t> tap_offset(const ConvolutionShape& shape, const Cursor& pixel, const Cursor& tap) {
    int64_t offset = 0;
    for (size_t index = 0; index < shape.window.size(); ++index) {
        const int64_t position = shape.window[index].position(pixel.index(index + 2), tap.index(index));
        if (position < 0 || position >= shape.window[index].input_size) {
            return std::nullopt;
        }
        offset += position * shape.input.strides[index + 2];
    }
    return offset;
}

}  // namespace

void multiply_unpacked(const MatrixStacks& stacks, const void* left, const void* right, void* output,
                       ThreadPool& pool) {
    const auto multiply = [&]<typename T>(T) {
        multiply_stacks(stacks, static_cast<const T*>(left), static_cast<const T*>(right), static_cast<T*>(output),
                        pool);
    };
    if (stacks.left.type == ElementType::kFloat32) {
        multiply(float{});
    } else if (stacks.left.type == ElementType::kFloat64 && stacks.rows() > 1 && stacks.columns() > 1) {
        run_in_blocks(double_kernels().multiply, stacks, static_cast<const double*>(left),
                      static_cast<const double*>(right), static_cast<double*>(output), pool);
    } else if (stacks.left.type == ElementType::kFloat64) {
        multiply(double{});
    } else {
        // Signed integers have the same bits as unsigned ones, which may wrap around.
        multiply(std::uint64_t{});
    }
}

void measure_distances(const MatrixStacks& stacks, const void* left, const void* right, void* output,
                       ThreadPool& pool) {
    const auto measure = [&]<typename T>(void (*kernel)(const RowsByColumns<T>&)) {
        run_in_blocks(kernel, stacks, static_cast<const T*>(left), static_cast<const T*>(right),
                      static_cast<T*>(output), pool);
    };
    stacks.left.type == ElementType::kFloat32 ? measure(double_kernels().float_distances)
                                              : measure(double_kernels().double_distances);
}

void convolve_doubles(const ConvolutionShape& shape, const double* input, const double* weights, const double* bias,
                      double* output, ThreadPool& pool) {
    const Geometry result = Geometry::dense(ElementType::kFloat64, shape.output_shape());
    Shape kernel;
    for (const WindowAxis& axis : shape.window) {
        kernel.push_back(axis.taps);
    }
    const Geometry taps = Geometry::dense(ElementType::kFloat64, kernel);
    const int64_t tap_count = taps.element_count();
    const int64_t channels = shape.input.shape[1] / shape.groups;
    const int64_t channel_stride = shape.input.strides[1];

    pool.parallel_for(result.element_count(), tap_count * (channels + 10), [&](WorkRange range) {
        for (Cursor pixel(result, range.begin); range.begin < range.end; ++range.begin, pixel.advance()) {
            const int64_t filter = pixel.index(1);
            const int64_t group = filter / (shape.filters / shape.groups);
            const double* image = input + pixel.index(0) * shape.input.strides[0] + group * channels * channel_stride;
            double sum = bias != nullptr ? bias[filter] : 0;
            Cursor tap(taps, 0);
            for (int64_t index = 0; index < tap_count; ++index, tap.advance()) {
                const std::optional<int64_t> offset = tap_offset(shape, pixel, tap);
                for (int64_t channel = 0; offset && channel < channels; ++channel) {
                    sum += image[channel * channel_stride + *offset] *
                           weights[(filter * channels + channel) * tap_count + index];
                }
            }
            output[pixel.offset()] = sum;
        }
    });
}

}  // namespace sardonyx::cpu
