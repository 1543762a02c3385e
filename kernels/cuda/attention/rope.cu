#include "kernels/cuda/attention/rope.h"

#include <array>

#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// A piece as floats.
template <typename T>
class Floats {
public:
    static constexpr int kLanes = kPackLanes<T>;

    /// Up to `available` elements.
    SARDONYX_DEVICE Floats(const T* first, int64_t available)
        : length_(static_cast<int>(clamped(available, 0, kLanes))) {
        Piece<T>::load(first, 1, length_).unpack(values_);
    }

    SARDONYX_DEVICE float& operator[](int lane) { return values_[lane]; }
    SARDONYX_DEVICE float operator[](int lane) const { return values_[lane]; }

    SARDONYX_DEVICE void store(T* first) const { Piece<T>::of_floats(values_).store(first, 1, length_); }

private:
    int length_;
    float values_[kLanes];
};

SARDONYX_DEVICE void turn(float& x, float& y, float cosine, float sine) {
    const float old_x = x;
    x = x * cosine - y * sine;
    y = old_x * sine + y * cosine;
}

/// A task turns as many pairs as a piece has lanes, or copies a piece of the elements behind the pairs.
template <typename T>
struct PairRotation {
    static constexpr int kLanes = kPackLanes<T>;

    int64_t tasks;
    RopeShape shape;
    int64_t turning_tasks;  ///< Of a head.
    int64_t head_tasks;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t entry = task;
        const int64_t place = take_coordinate(entry, head_tasks);
        const int64_t head = take_coordinate(entry, shape.heads);
        const int64_t token = take_coordinate(entry, shape.tokens);
        const T* const input = static_cast<const T*>(at.inputs[0]) + RopeShape::offset(shape.input, entry, token, head);
        T* const output = static_cast<T*>(at.output) + RopeShape::offset(shape.output, entry, token, head);
        if (place >= turning_tasks) {
            const int64_t column = 2 * shape.pairs + (place - turning_tasks) * kLanes;
            Floats(input + column, shape.size - column).store(output + column);
            return;
        }
        const int64_t pair = place * kLanes;
        const int64_t pairs = shape.pairs - pair;
        const int64_t first_column = shape.interleaved ? 2 * pair : pair;
        const int64_t second_column = first_column + (shape.interleaved ? kLanes : shape.pairs);
        Floats first(input + first_column, shape.interleaved ? 2 * pairs : pairs);
        Floats second(input + second_column, shape.interleaved ? 2 * pairs - kLanes : pairs);

        int64_t row = shape.position_index(entry, token);
        if (at.inputs[3] != nullptr) {
            const int64_t position = static_cast<const int64_t*>(at.inputs[3])[row];
            row = shape.table_row(position, token);
            if (row < 0) {
                report(at, Fault::kRotaryPosition, position);
                return;
            }
        }
        const Floats cosines(static_cast<const T*>(at.inputs[1]) + row * shape.pairs + pair, pairs);
        const Floats sines(static_cast<const T*>(at.inputs[2]) + row * shape.pairs + pair, pairs);
        if (shape.interleaved) {
#pragma unroll
            for (int lane = 0; lane < kLanes / 2; ++lane) {
                turn(first[2 * lane], first[2 * lane + 1], cosines[lane], sines[lane]);
                turn(second[2 * lane], second[2 * lane + 1], cosines[kLanes / 2 + lane], sines[kLanes / 2 + lane]);
            }
        } else {
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                turn(first[lane], second[lane], cosines[lane], sines[lane]);
            }
        }
        first.store(output + first_column);
        second.store(output + second_column);
    }
};

/// A task has a piece of the first half of a row, and the same piece of the second.
template <typename T>
struct HalfRotation {
    int64_t tasks;
    Pieces pieces;
    std::array<Locator, 3> inputs;
    Locator output;
    int64_t half;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const int length = pieces.length(task);
        const auto load = [&](size_t input) {
            const T* const start = static_cast<const T*>(at.inputs[input]) + inputs[input].offset(task);
            return std::array{Floats(start, length), Floats(start + half, length)};
        };
        auto [first, second] = load(0);
        const auto cosines = load(1);
        const auto sines = load(2);
#pragma unroll
        for (int lane = 0; lane < kPackLanes<T>; ++lane) {
            const float x = first[lane];
            first[lane] = x * cosines[0][lane] - second[lane] * sines[0][lane];
            second[lane] = second[lane] * cosines[1][lane] + x * sines[1][lane];
        }
        T* const start = static_cast<T*>(at.output) + output.offset(task);
        first.store(start);
        second.store(start + half);
    }
};

}  // namespace

Job rotate_pairs(const RopeShape& shape, ElementType type) {
    return with_float_type(type, [&]<typename T>() {
        const int64_t turning_tasks = ceil_divide(shape.pairs, kPackLanes<T>);
        const int64_t head_tasks = turning_tasks + ceil_divide(shape.size - 2 * shape.pairs, kPackLanes<T>);
        const int64_t heads = shape.entries * shape.tokens * shape.heads;
        return job_of(PairRotation<T>{heads * head_tasks, shape, turning_tasks, head_tasks});
    });
}

Job rotate_halves(std::span<const Geometry> inputs, const Geometry& output) {
    const int64_t half = output.shape.back() / 2;
    const auto first_halves = [&](const Geometry& tensor) {
        Geometry halves = tensor.broadcast_to(output.shape);
        halves.shape.back() = half;
        return halves;
    };
    return with_float_type(output.type, [&]<typename T>() {
        const auto locator = [&](const Geometry& tensor) { return Locator(first_halves(tensor), kPackLanes<T>); };
        const Pieces pieces(first_halves(output).shape, kPackLanes<T>);
        return job_of(HalfRotation<T>{pieces.count(),
                                      pieces,
                                      {locator(inputs[0]), locator(inputs[1]), locator(inputs[2])},
                                      locator(output),
                                      half});
    });
}

}  // namespace sardonyx::cuda
