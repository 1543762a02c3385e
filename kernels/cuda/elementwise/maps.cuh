#pragma once

#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/elementwise/scalar_function.h"

// Single operators on any types. They compute in float, in int64 or, only if an input is double, in that.

namespace sardonyx::cuda {

template <typename Number>
SARDONYX_DEVICE bool compare(Comparison comparison, Number left, Number right) {
    switch (comparison) {
        case Comparison::kEqual:
            return left == right;
        case Comparison::kNotEqual:
            return left != right;
        case Comparison::kLess:
            return left < right;
        case Comparison::kLessOrEqual:
            return left <= right;
        case Comparison::kGreater:
            return left > right;
        default:
            return left >= right;
    }
}

/// Narrower integers come extended to 64 bits, so only uint64 needs a right shift of its own.
SARDONYX_DEVICE int64_t combine_bits(BitwiseKind kind, bool is_uint64, int64_t left, int64_t right) {
    constexpr std::uint64_t kWidth = 64;
    const auto word = static_cast<std::uint64_t>(left);
    const auto distance = static_cast<std::uint64_t>(right);
    switch (kind) {
        case BitwiseKind::kAnd:
            return left & right;
        case BitwiseKind::kOr:
            return left | right;
        case BitwiseKind::kXor:
            return left ^ right;
        case BitwiseKind::kShiftLeft:
            return distance < kWidth ? static_cast<int64_t>(word << distance) : 0;
        case BitwiseKind::kShiftRight:
            if (is_uint64) {
                return distance < kWidth ? static_cast<int64_t>(word >> distance) : 0;
            }
            return left >> least(distance, kWidth - 1);
        default:
            return ~left;
    }
}

struct MapOperand {
    ElementType type = ElementType::kUndefined;
    Locator pieces;
};

/// A thread has one piece. Types and functions are chosen at run time, once for each piece.
template <typename Number>
struct ScalarMap {
    static constexpr int kLanes = 32 / sizeof(Number);
    using Values = Number[kLanes];

    int64_t tasks = 0;
    Pieces pieces;
    ScalarFunction function;
    MapOperand output;
    std::array<MapOperand, 3> inputs{};
    bool has_integer_exponents = false;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t piece) const {
        const int length = pieces.length(piece);
        Values first{};
        Values second{};
        Values third{};
        // A loop has one copy of the code for all the types. So each input enters at the front, from the last on.
#pragma unroll 1
        for (int index = 2; index >= 0; --index) {
            const MapOperand& input = inputs[index];
            if (input.type != ElementType::kUndefined) {
                set_each(third, [&](int lane) { return second[lane]; });
                set_each(second, [&](int lane) { return first[lane]; });
                load_numbers(input.type, at.inputs[index], input.pieces.offset(piece), input.pieces.step(), length,
                             first);
            }
        }
        const std::uint32_t negative_powers =
            std::is_floating_point_v<Number> && has_integer_exponents ? find_negative_powers(at, piece, first) : 0;
        apply(at, length, first, second, third);
        if constexpr (std::is_floating_point_v<Number>) {
            if (negative_powers != 0) {
                set_each(first, [&](int lane) {
                    return (negative_powers >> lane & 1) != 0 ? -std::fabs(first[lane]) : first[lane];
                });
            }
        }
        store_numbers(output.type, at.output, output.pieces.offset(piece), output.pieces.step(), length, first);
    }

    template <typename Function>
    SARDONYX_DEVICE static void set_each(Values& values, const Function& of_lane) {
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            values[lane] = static_cast<Number>(of_lane(lane));
        }
    }

    /// A bit for each lane that raises a negative float to an odd integer. As a float, a large one would be even.
    SARDONYX_DEVICE std::uint32_t find_negative_powers(const Addresses& at, int64_t piece, const Values& bases) const {
        const MapOperand& exponents = inputs[1];
        std::uint32_t negative = 0;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            negative |= std::signbit(static_cast<float>(bases[lane])) ? 1U << lane : 0;
        }
        std::uint32_t odd = 0;
#pragma unroll 1
        for (int lane = 0; lane < pieces.length(piece); ++lane) {
            const int64_t offset = exponents.pieces.offset(piece) + lane * exponents.pieces.step();
            odd |= static_cast<std::uint32_t>(load_number<int64_t>(exponents.type, at.inputs[1], offset) & 1) << lane;
        }
        return negative & odd;
    }

    /// The result takes the place of `x`.
    SARDONYX_DEVICE void apply(const Addresses& at, int length, Values& x, const Values& y, const Values& z) const {
        using Form = ScalarFunction::Form;
        switch (function.form) {
            case Form::kUnary:
                if (function.unary.kind != UnaryKind::kIdentity) {
                    set_each(x, [&](int lane) { return apply_unary_by_call(function.unary, x[lane]); });
                }
                return;
            case Form::kBinary:
                return apply_arithmetic(at, length, x, y);
            case Form::kComparison:
                return set_each(x, [&](int lane) { return compare(function.comparison, x[lane], y[lane]); });
            case Form::kClamp:
                return set_each(x, [&](int lane) { return limited(x[lane], y[lane], z[lane]); });
            case Form::kSelect:
                return set_each(x, [&](int lane) { return x[lane] != 0 ? y[lane] : z[lane]; });
            default:
                break;
        }
        if constexpr (std::is_integral_v<Number>) {
            const bool is_uint64 = output.type == ElementType::kUInt64;
            set_each(x, [&](int lane) { return combine_bits(function.bitwise, is_uint64, x[lane], y[lane]); });
        } else if (function.form == Form::kIsNan) {
            set_each(x, [&](int lane) { return std::isnan(x[lane]); });
        } else if (function.form == Form::kIsBetween) {
            set_each(x, [&](int lane) { return x[lane] >= function.unary.alpha && x[lane] <= function.unary.beta; });
        } else {
            set_each(x, [&](int lane) { return std::isinf(x[lane]); });
        }
    }

    SARDONYX_DEVICE void apply_arithmetic(const Addresses& at, int length, Values& x, const Values& y) const {
        using enum BinaryKind;
        const BinaryKind kind = function.binary;
        if (kind == kAdd) {
            return set_each(x, [&](int lane) { return combine(kAdd, x[lane], y[lane]); });
        }
        if (kind == kMultiply) {
            return set_each(x, [&](int lane) { return combine(kMultiply, x[lane], y[lane]); });
        }
        const bool divides = std::is_integral_v<Number> && (kind == kDivide || kind == kModulo || kind == kRemainder);
        set_each(x, [&](int lane) -> Number {
            if (lane >= length) {
                return 0;
            }
            if (divides && y[lane] == 0) {
                report(at, Fault::kDivisionByZero, to_integer(x[lane]));
                return 0;
            }
            return apply_binary_by_call(kind, x[lane], y[lane]);
        });
    }
};

/// Writes start, start + delta and so on. Those are inputs 0 and 2.
template <typename Number>
struct Progression {
    int64_t tasks;
    ElementType type;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const auto start = load_number<Number>(type, at.inputs[0], 0);
        const auto delta = load_number<Number>(type, at.inputs[2], 0);
        if constexpr (std::is_same_v<Number, float>) {
            // A float counts exactly only up to 2^24.
            const int64_t low = task % (1 << 24);
            const float coarse = task == low ? start : std::fma(static_cast<float>(task - low), delta, start);
            store_number(type, at.output, task, std::fma(static_cast<float>(low), delta, coarse));
        } else {
            const Number distance = combine(BinaryKind::kMultiply, static_cast<Number>(task), delta);
            store_number(type, at.output, task, combine(BinaryKind::kAdd, start, distance));
        }
    }
};

}  // namespace sardonyx::cuda
