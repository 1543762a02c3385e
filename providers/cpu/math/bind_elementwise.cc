#include <fmt/core.h>

#include <map>

#include "core/fail.h"
#include "graph/ops/math/chain.h"
#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/elementwise/row_chain.h"
#include "providers/cpu/bindings.h"
#include "providers/cpu/math/unary_functions.h"

namespace sardonyx::cpu {
namespace {

/// `function` may take fewer inputs than the node has. The others still broadcast into the output's shape.
Kernel elementwise_kernel(const RowFunction& function) {
    return {{kAnyStrides}, kAnyStrides, [function](const Signature& signature) {
                const Elementwise loop(function, signature.inputs, signature.output);
                return Routine{
                    .execute =
                        [loop](const Operands& operands) { loop.run(operands.inputs, operands.output, operands.pool); },
                    .overwritable_inputs = {0, 1, 2, 3, 4}};
            }};
}

ElementType type_of(const Node& node, size_t input = 0) {
    return node.input(input)->facts.type;
}

Kernel bind_unary(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(unary_rows(*unary_function(node.op().name, node.attributes), type_of(node)));
}

template <BinaryKind kKind>
Kernel bind_binary(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(binary_rows(kKind, type_of(node)));
}

template <Comparison kComparison>
Kernel bind_comparison(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(comparison_rows(kComparison, type_of(node)));
}

template <BitwiseKind kKind>
Kernel bind_bitwise(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(bitwise_rows(kKind, type_of(node)));
}

Kernel bind_bit_shift(const Node& node, WeightPacker* /*packer*/) {
    const std::string_view direction = node.attributes.text("direction");
    require(direction == "LEFT" || direction == "RIGHT", "attribute 'direction' cannot be '{}'", direction);
    return elementwise_kernel(
        bitwise_rows(direction == "LEFT" ? BitwiseKind::kShiftLeft : BitwiseKind::kShiftRight, type_of(node)));
}

Kernel bind_not(const Node& /*node*/, WeightPacker* /*packer*/) {
    return elementwise_kernel(negation_rows());
}

Kernel bind_mod(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(
        binary_rows(node.attributes.flag("fmod") ? BinaryKind::kRemainder : BinaryKind::kModulo, type_of(node)));
}

Kernel bind_pow(const Node& node, WeightPacker* /*packer*/) {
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
    return elementwise_kernel(binary_rows(BinaryKind::kPower, share_a_type ? base : ElementType::kFloat64));
}

Kernel bind_clip(const Node& node, WeightPacker* /*packer*/) {
    const std::optional<double> low = node.input(1)->facts.single_number();
    const std::optional<double> high = node.input(2)->facts.single_number();
    if (low && high && arithmetic_type(type_of(node)) == ElementType::kFloat32) {
        const UnaryFunction clamp{UnaryKind::kClamp, static_cast<float>(*low), static_cast<float>(*high)};
        return elementwise_kernel(unary_rows(clamp, type_of(node)));
    }
    return elementwise_kernel(clamp_rows(type_of(node)));
}

Kernel bind_is_nan(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(classification_rows(true, false, false, type_of(node)));
}

Kernel bind_is_inf(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(classification_rows(false, node.attributes.flag("detect_negative", true),
                                                  node.attributes.flag("detect_positive", true), type_of(node)));
}

Kernel bind_where(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(selection_rows(type_of(node, 1)));
}

Kernel bind_cast(const Node& node, WeightPacker* /*packer*/) {
    return elementwise_kernel(conversion_rows(node.output()->facts.type));
}

Kernel bind_chain(const Node& node, WeightPacker* /*packer*/) {
    static_assert(kMaxChainInputs <= Elementwise::kMaxInputs);
    static const std::map<std::string_view, BinaryKind> kKinds{
        {"Add", BinaryKind::kAdd},     {"Sub", BinaryKind::kSubtract}, {"Mul", BinaryKind::kMultiply},
        {"Div", BinaryKind::kDivide},  {"Min", BinaryKind::kMin},      {"Max", BinaryKind::kMax},
        {"PRelu", BinaryKind::kPRelu},
    };
    const Attributes& attributes = node.attributes;
    std::vector<RowLink> links;
    for (const std::string& name : attributes.texts("links")) {
        const size_t index = links.size();
        if (const int64_t operand = attributes.integers("operands")[index]; operand != kNoOperand) {
            links.push_back({binary_rows(kKinds.at(name), type_of(node)), static_cast<size_t>(operand),
                             attributes.integers("swaps")[index] != 0});
        } else {
            links.push_back({unary_rows(fused_activation(attributes, fmt::format("{}_", index)), type_of(node))});
        }
    }
    return elementwise_kernel(chained_rows(std::move(links), node.inputs().size()));
}

}  // namespace

std::vector<Binding> elementwise_bindings() {
    std::vector<Binding> bindings{
        {"Add", bind_binary<BinaryKind::kAdd>},
        {"Sub", bind_binary<BinaryKind::kSubtract>},
        {"Mul", bind_binary<BinaryKind::kMultiply>},
        {"Div", bind_binary<BinaryKind::kDivide>},
        {"Min", bind_binary<BinaryKind::kMin>},
        {"Max", bind_binary<BinaryKind::kMax>},
        {"PRelu", bind_binary<BinaryKind::kPRelu>},
        {"And", bind_binary<BinaryKind::kMin>},
        {"Or", bind_binary<BinaryKind::kMax>},
        {"Xor", bind_comparison<Comparison::kNotEqual>},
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
        {"Not", bind_not},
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
        bindings.push_back({op, bind_unary});
    }
    return bindings;
}

}  // namespace sardonyx::cpu
