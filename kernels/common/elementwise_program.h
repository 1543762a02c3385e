#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/common/functions.h"
#include "sardonyx/element_type.h"

namespace sardonyx {

/// Combines the running value with one of the node's inputs, which broadcasts against it in both directions.
struct BinaryStep {
    BinaryKind kind;
    std::size_t input;
    bool is_input_first = false;

    bool operator==(const BinaryStep&) const = default;
};

/// How 8-bit codes stand for numbers: `(code - zero_point) * scale`. As a step, it quantises the running value.
struct LinearCoding {
    ElementType type;
    float scale;
    std::int32_t zero_point;

    bool operator==(const LinearCoding&) const = default;
};

using ElementwiseStep = std::variant<UnaryFunction, BinaryStep, LinearCoding>;

/// Steps that each element of a value goes through in turn: the epilogue of a product, or a chain of elementwise
/// operators.
using ElementwiseProgram = std::vector<ElementwiseStep>;

/// A program in the shape that GEMM kernels and vendors' libraries apply:
///
///     quantize(activation(value + residual) * gate)
struct EpilogueStages {
    bool has_residual = false;
    UnaryFunction activation;
    bool has_gate = false;
    std::optional<LinearCoding> coding;

    /// Nothing unless every step finds its place among the stages.
    static std::optional<EpilogueStages> of(const ElementwiseProgram& program) {
        auto next = program.begin();
        const auto take_binary = [&](BinaryKind kind) {
            const auto* step = next != program.end() ? std::get_if<BinaryStep>(&*next) : nullptr;
            const bool fits = step != nullptr && step->kind == kind;
            next += fits ? 1 : 0;
            return fits;
        };
        EpilogueStages stages{.has_residual = take_binary(BinaryKind::kAdd)};
        if (next != program.end() && std::holds_alternative<UnaryFunction>(*next)) {
            stages.activation = std::get<UnaryFunction>(*next++);
        }
        stages.has_gate = take_binary(BinaryKind::kMultiply);
        if (next != program.end() && std::holds_alternative<LinearCoding>(*next)) {
            stages.coding = std::get<LinearCoding>(*next++);
        }
        return next == program.end() ? std::optional(stages) : std::nullopt;
    }
};

}  // namespace sardonyx
