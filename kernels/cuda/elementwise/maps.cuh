#pragma once

#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/walk.cuh"
#include "kernels/cuda/elementwise/scalar_function.h"

namespace sardonyx::cuda {

/// The output, and then three inputs. One that is omitted has no type.
struct MapOperands {
    Walk<4> walk;
    std::array<ElementType, 4> types;
};

/// activation((first `binary` second) + third), four elements at a time, for floats of up to 32 bits and the common
/// functions.
struct FloatMap {
    int64_t tasks;
    MapOperands operands;
    BinaryKind binary;
    UnaryFunction activation;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const Walk<4>::Piece piece = operands.walk.piece(task);
        const auto input = [&](size_t index) {
            return load_quad(operands.types[index + 1], at.inputs[index], piece.offsets[index + 1],
                             operands.walk.step(index + 1), piece.length);
        };
        Quad result = input(0);
        if (operands.types[2] != ElementType::kUndefined) {
            const Quad second = input(1);
            result = each_lane([&](int lane) { return combine(binary, result[lane], second[lane]); });
        }
        if (operands.types[3] != ElementType::kUndefined) {
            const Quad third = input(2);
            result = each_lane([&](int lane) { return result[lane] + third[lane]; });
        }
        if (activation.kind != UnaryKind::kIdentity) {
            result = each_lane([&](int lane) { return apply_common(activation, result[lane]); });
        }
        store_quad(operands.types[0], at.output, piece.offsets[0], operands.walk.step(0), piece.length, result);
    }
};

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

SARDONYX_DEVICE int64_t combine_bits(BitwiseKind kind, int64_t left, int64_t right) {
    switch (kind) {
        case BitwiseKind::kAnd:
            return left & right;
        case BitwiseKind::kOr:
            return left | right;
        case BitwiseKind::kXor:
            return left ^ right;
        default:
            return ~left;
    }
}

/// Any function on any types, one element at a time, computed in double or in int64.
template <typename Number>
struct ScalarMap {
    int64_t tasks;
    MapOperands operands;
    ScalarFunction function;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const Walk<4>::Offsets offsets = operands.walk.offsets(task);
        const auto input = [&](size_t index) {
            return load_number<Number>(operands.types[index + 1], at.inputs[index], offsets[index + 1]);
        };
        store_number(operands.types[0], at.output, offsets[0], apply(at, input(0), input(1), input(2)));
    }

    [[nodiscard]] SARDONYX_DEVICE Number apply(const Addresses& at, Number first, Number second, Number third) const {
        using Form = ScalarFunction::Form;
        switch (function.form) {
            case Form::kUnary:
                return apply_unary(function.unary, first);
            case Form::kBinary:
                if (std::is_integral_v<Number> && second == 0 && divides()) {
                    report(at, Fault::kDivisionByZero, to_integer(first));
                    return 0;
                }
                return apply_binary(function.binary, first, second);
            case Form::kComparison:
                return compare(function.comparison, first, second);
            case Form::kBitwise:
                return static_cast<Number>(combine_bits(function.bitwise, to_integer(first), to_integer(second)));
            case Form::kClamp:
                return limited(first, second, third);
            case Form::kSelect:
                return first != 0 ? second : third;
            case Form::kIsNan:
                return is_nan(first);
            case Form::kIsBetween:
                return first >= function.unary.alpha && first <= function.unary.beta;
            default:
                return std::isinf(static_cast<double>(first));
        }
    }

    [[nodiscard]] SARDONYX_DEVICE bool divides() const {
        return function.binary == BinaryKind::kDivide || function.binary == BinaryKind::kModulo ||
               function.binary == BinaryKind::kRemainder;
    }
};

/// Writes start, start + delta and so on. Those are inputs 0 and 2.
template <typename Number>
struct Progression {
    int64_t tasks;
    ElementType type;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const Number distance =
            combine(BinaryKind::kMultiply, static_cast<Number>(task), load_number<Number>(type, at.inputs[2], 0));
        store_number(type, at.output, task,
                     combine(BinaryKind::kAdd, load_number<Number>(type, at.inputs[0], 0), distance));
    }
};

}  // namespace sardonyx::cuda
