#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "graph/ops/math/unary_functions.h"
#include "kernels/common/elementwise_program.h"

namespace sardonyx {

struct ModParameters {
    bool is_remainder = false;  ///< Whether the result has the sign of the dividend, and not of the divisor.

    [[nodiscard]] BinaryKind kind() const { return is_remainder ? BinaryKind::kRemainder : BinaryKind::kModulo; }
};

inline auto fields_of(const ModParameters& mod) {
    return fields({{"fmod", mod.is_remainder}});
}

enum class ShiftDirection : std::uint8_t { kLeft, kRight };

constexpr auto names_of(ShiftDirection /*direction*/) {
    return names({"LEFT", "RIGHT"});
}

struct BitShiftParameters {
    ShiftDirection direction = ShiftDirection::kLeft;
};

inline auto fields_of(const BitShiftParameters& shift) {
    return fields({{"direction", shift.direction}});
}

struct IsInfParameters {
    bool detects_negative = true;
    bool detects_positive = true;
};

inline auto fields_of(const IsInfParameters& test) {
    return fields({{"detect_negative", test.detects_negative}, {"detect_positive", test.detects_positive}});
}

/// Takes its first input through the steps of a program. Its inputs broadcast.
inline constexpr std::string_view kChainOperator = "ElementwiseChain";
inline constexpr size_t kMaxChainInputs = 5;

struct ChainParameters {
    ElementwiseProgram steps;
};

inline auto fields_of(const ChainParameters& chain) {
    return fields({{"steps", chain.steps}});
}

/// Of an operator that can be a `BinaryStep`.
std::optional<BinaryKind> binary_kind(const Node& node);

/// The operator that a step stands for, such as `Add`.
std::string operator_of(const ElementwiseStep& step);

/// Written as `Sub($2, x)` or `LeakyRelu(x, 0.1)`, where `x` is the running value and `$2` an input of the node.
std::string to_string(const ElementwiseStep& step);

inline auto fields_of(const LinearCoding& coding) {
    return fields({{"type", coding.type}, {"scale", coding.scale}, {"zero_point", coding.zero_point}});
}

}  // namespace sardonyx
