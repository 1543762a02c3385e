#include "core/fail.h"
#include "graph/ops/math/elementwise.h"
#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/elementwise/row_chain.h"
#include "providers/cpu/kernel_entry.h"
#include "providers/cpu/math/elementwise_kernel.h"

namespace sardonyx::cpu {
namespace {

ElementType type_of(const Node& node, size_t input = 0) {
    return node.input(input)->facts.type;
}

Kernel bind_unary(const Node& node) {
    return elementwise_kernel(unary_rows(unary_function(node).value(), type_of(node)));
}

template <BinaryKind kKind>
Kernel bind_binary(const Node& node) {
    return elementwise_kernel(binary_rows(kKind, type_of(node)));
}

template <Comparison kComparison>
Kernel bind_comparison(const Node& node) {
    return elementwise_kernel(comparison_rows(kComparison, type_of(node)));
}

template <BitwiseKind kKind>
Kernel bind_bitwise(const Node& node) {
    return elementwise_kernel(bitwise_rows(kKind, type_of(node)));
}

Kernel bind_bit_shift(const Node& node) {
    const bool is_left = node.parameters.as<BitShiftParameters>().direction == ShiftDirection::kLeft;
    return elementwise_kernel(
        bitwise_rows(is_left ? BitwiseKind::kShiftLeft : BitwiseKind::kShiftRight, type_of(node)));
}

Kernel bind_mod(const Node& node) {
    return elementwise_kernel(binary_rows(node.parameters.as<ModParameters>().kind(), type_of(node)));
}

Kernel bind_pow(const Node& node) {
    const ElementType base = type_of(node);
    const ElementType exponent = type_of(node, 1);
    if (node.input(1)->facts.single_number() == 2) {
        return elementwise_kernel(unary_rows({UnaryKind::kSquare}, base));
    }
    if (node.input(1)->facts.single_number() == 3) {
        return elementwise_kernel(cube_rows(base));
    }
    const bool share_a_type =
        arithmetic_type(base) == arithmetic_type(exponent) || (is_integer(base) && is_integer(exponent));
    return elementwise_kernel(
        binary_rows(BinaryKind::kPower, share_a_type ? arithmetic_type(base) : ElementType::kFloat64));
}

Kernel bind_clip(const Node& node) {
    const std::optional<UnaryFunction> clamp = unary_function(node);
    return elementwise_kernel(clamp ? unary_rows(*clamp, type_of(node)) : clamp_rows(type_of(node)));
}

Kernel bind_is_nan(const Node& node) {
    return elementwise_kernel(nan_rows(type_of(node)));
}

Kernel bind_is_inf(const Node& node) {
    const auto& signs = node.parameters.as<IsInfParameters>();
    return elementwise_kernel(infinity_rows(signs.detects_negative, signs.detects_positive, type_of(node)));
}

Kernel bind_where(const Node& node) {
    return elementwise_kernel(selection_rows(type_of(node, 1)));
}

Kernel bind_cast(const Node& node) {
    return elementwise_kernel(conversion_rows(node.output()->facts.type));
}

Kernel bind_chain(const Node& node) {
    static_assert(kMaxChainInputs <= Elementwise::kMaxInputs);
    std::vector<RowLink> links;
    for (const ElementwiseStep& step : node.parameters.as<ChainParameters>().steps) {
        if (const auto* binary = std::get_if<BinaryStep>(&step)) {
            links.push_back({binary_rows(binary->kind, type_of(node)), binary->input, binary->is_input_first});
        } else if (const auto* function = std::get_if<UnaryFunction>(&step)) {
            links.push_back({unary_rows(*function, type_of(node))});
        } else {
            fail(ErrorCode::kNotImplemented, "the CPU provider has no kernel for a chain with {}", to_string(step));
        }
    }
    return elementwise_kernel(chained_rows(std::move(links), node.inputs().size()));
}

}  // namespace

std::vector<KernelEntry> elementwise_entries() {
    std::vector<KernelEntry> entries{
        {"Add", bind_binary<BinaryKind::kAdd>},
        {"Sub", bind_binary<BinaryKind::kSubtract>},
        {"Mul", bind_binary<BinaryKind::kMultiply>},
        {"Div", bind_binary<BinaryKind::kDivide>},
        {"Min", bind_binary<BinaryKind::kMin>},
        {"Max", bind_binary<BinaryKind::kMax>},
        {"PRelu", bind_binary<BinaryKind::kPRelu>},
        {"And", elementwise_kernel(logical_rows(BitwiseKind::kAnd))},
        {"Or", elementwise_kernel(logical_rows(BitwiseKind::kOr))},
        {"Xor", elementwise_kernel(logical_rows(BitwiseKind::kXor))},
        {"Equal", bind_comparison<Comparison::kEqual>},
        {"Less", bind_comparison<Comparison::kLess>},
        {"LessOrEqual", bind_comparison<Comparison::kLessOrEqual>},
        {"Greater", bind_comparison<Comparison::kGreater>},
        {"GreaterOrEqual", bind_comparison<Comparison::kGreaterOrEqual>},
        {"BitwiseAnd", bind_bitwise<BitwiseKind::kAnd>},
        {"BitwiseOr", bind_bitwise<BitwiseKind::kOr>},
        {"BitwiseXor", bind_bitwise<BitwiseKind::kXor>},
        {"BitwiseNot", bind_bitwise<BitwiseKind::kNot>},
        {"BitShift", bind_bit_shift},
        {"Not", elementwise_kernel(logical_rows(BitwiseKind::kNot))},
        {"Mod", bind_mod},
        {"Pow", bind_pow},
        {"Clip", bind_clip},
        {"IsNaN", bind_is_nan},
        {"IsInf", bind_is_inf},
        {"Where", bind_where},
        {"Cast", bind_cast},
        {kChainOperator, bind_chain},
    };
    for (const std::string_view op : unary_operators()) {
        entries.push_back({op, bind_unary});
    }
    return entries;
}

}  // namespace sardonyx::cpu
