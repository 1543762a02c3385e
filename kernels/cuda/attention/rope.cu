#include "kernels/cuda/attention/rope.h"

#include <array>

#include "kernels/cuda/attention/runs.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/device/walk.cuh"

namespace sardonyx::cuda {
namespace {

/// A task turns a run of pairs, or copies a run of the elements behind the pairs.
template <typename T>
struct PairRotation {
    static constexpr int kLanes = kPackLanes<T>;

    int64_t tasks;
    RopeShape shape;
    int64_t turned_runs;
    int64_t runs;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t entry = task;
        const int64_t run = take_coordinate(entry, runs);
        const int64_t head = take_coordinate(entry, shape.heads);
        const int64_t token = take_coordinate(entry, shape.tokens);
        const T* const input = static_cast<const T*>(at.inputs[0]) + RopeShape::offset(shape.input, entry, token, head);
        T* const output = static_cast<T*>(at.output) + RopeShape::offset(shape.output, entry, token, head);
        if (run >= turned_runs) {
            const int64_t column = 2 * shape.pairs + (run - turned_runs) * kLanes;
            float kept[kLanes];
            load_run(input + column, shape.size - column, kept);
            store_run(output + column, shape.size - column, kept);
            return;
        }
        int64_t row = shape.position_index(entry, token);
        if (at.inputs[3] != nullptr) {
            const int64_t position = static_cast<const int64_t*>(at.inputs[3])[row];
            row = shape.table_row(position, token);
            if (row < 0) {
                report(at, Fault::kRotaryPosition, position);
                return;
            }
        }
        const int64_t pair = run * kLanes;
        float cosines[kLanes];
        float sines[kLanes];
        load_run(static_cast<const T*>(at.inputs[1]) + row * shape.pairs + pair, shape.pairs - pair, cosines);
        load_run(static_cast<const T*>(at.inputs[2]) + row * shape.pairs + pair, shape.pairs - pair, sines);
        if (shape.interleaved) {
            turn_neighbours(input + 2 * pair, output + 2 * pair, shape.pairs - pair, cosines, sines);
        } else {
            turn_halves(input + pair, output + pair, shape.pairs - pair, cosines, sines);
        }
    }

private:
    static SARDONYX_DEVICE void turn(float& x, float& y, float cosine, float sine) {
        const float old_x = x;
        x = x * cosine - y * sine;
        y = old_x * sine + y * cosine;
    }

    static SARDONYX_DEVICE void turn_neighbours(const T* input, T* output, int64_t pairs,
                                                const float (&cosines)[kLanes], const float (&sines)[kLanes]) {
        float both[2 * kLanes];
        load_run(input, 2 * pairs, both);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            turn(both[2 * lane], both[2 * lane + 1], cosines[lane], sines[lane]);
        }
        store_run(output, 2 * pairs, both);
    }

    SARDONYX_DEVICE void turn_halves(const T* input, T* output, int64_t pairs, const float (&cosines)[kLanes],
                                     const float (&sines)[kLanes]) const {
        float first[kLanes];
        float second[kLanes];
        load_run(input, pairs, first);
        load_run(input + shape.pairs, pairs, second);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            turn(first[lane], second[lane], cosines[lane], sines[lane]);
        }
        store_run(output, pairs, first);
        store_run(output + shape.pairs, pairs, second);
    }
};

/// A task has a run of the first half of a row, and the same run of the second.
template <typename T>
struct HalfRotation {
    static constexpr int kLanes = kPackLanes<T>;

    int64_t tasks;
    Walk<4> rows;  ///< Where those of the output and of the three inputs begin.
    int64_t half;
    int64_t runs;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t row = task;
        const int64_t column = take_coordinate(row, runs) * kLanes;
        const auto offsets = rows.offsets(row);
        float data[2][kLanes];
        float cosines[2][kLanes];
        float sines[2][kLanes];
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            const int64_t first = side * half + column;
            load_run(static_cast<const T*>(at.inputs[0]) + offsets[1] + first, half - column, data[side]);
            load_run(static_cast<const T*>(at.inputs[1]) + offsets[2] + first, half - column, cosines[side]);
            load_run(static_cast<const T*>(at.inputs[2]) + offsets[3] + first, half - column, sines[side]);
        }
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            float results[kLanes];
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                const float partner = side == 0 ? -data[1][lane] : data[0][lane];
                results[lane] = data[side][lane] * cosines[side][lane] + partner * sines[side][lane];
            }
            store_run(static_cast<T*>(at.output) + offsets[0] + side * half + column, half - column, results);
        }
    }
};

}  // namespace

Job rotate_pairs(const RopeShape& shape, ElementType type) {
    return with_float_type(type, [&]<typename T>() {
        const int64_t turned_runs = ceil_divide(shape.pairs, kPackLanes<T>);
        const int64_t runs = turned_runs + ceil_divide(shape.size - 2 * shape.pairs, kPackLanes<T>);
        return job_of(PairRotation<T>{shape.entries * shape.tokens * shape.heads * runs, shape, turned_runs, runs});
    });
}

Job rotate_halves(std::span<const Geometry> inputs, const Geometry& output) {
    const auto starts = [&](const Geometry& tensor) {
        return tensor.broadcast_to(output.shape).axes(0, output.rank() - 1);
    };
    const auto rows =
        Walk<4>::in_memory_order({starts(output), starts(inputs[0]), starts(inputs[1]), starts(inputs[2])});
    const int64_t half = output.shape.back() / 2;
    return with_float_type(output.type, [&]<typename T>() {
        const int64_t runs = ceil_divide(half, kPackLanes<T>);
        return job_of(HalfRotation<T>{rows.piece_count() * runs, rows, half, runs});
    });
}

}  // namespace sardonyx::cuda
