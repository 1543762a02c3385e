#include <limits>

#include "graph/ops/math/elementwise.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

using Form = ScalarFunction::Form;

bool fits_in_double_or_int64(ElementType type) {
    return is_computable(type) && type != ElementType::kUInt64;
}

Kernel mapping(const ScalarFunction& function) {
    const auto plan = [function](const Signature& signature) {
        return map_elements(function, signature.inputs, signature.output);
    };
    return kernel_of({kAnyStrides}, kAnyStrides, plan, {0, 1, 2});
}

Kernel bind_unary(const BindRequest& request) {
    return mapping({.unary = unary_function(request.node).value()});
}

Kernel binary(BinaryKind kind) {
    return mapping({.form = Form::kBinary, .binary = kind});
}

Kernel comparison(Comparison kind) {
    return mapping({.form = Form::kComparison, .comparison = kind});
}

Kernel bitwise(BitwiseKind kind) {
    return mapping({.form = Form::kBitwise, .bitwise = kind});
}

Kernel bind_bit_shift(const BindRequest& request) {
    const bool is_left = request.node.parameters.as<BitShiftParameters>().direction == ShiftDirection::kLeft;
    return bitwise(is_left ? BitwiseKind::kShiftLeft : BitwiseKind::kShiftRight);
}

Kernel bind_mod(const BindRequest& request) {
    return binary(request.node.parameters.as<ModParameters>().kind());
}

bool squares(const Node& pow) {
    return pow.input(1)->facts.single_number() == 2;
}

Kernel bind_pow(const BindRequest& request) {
    return squares(request.node) ? mapping({.unary = {UnaryKind::kSquare}}) : binary(BinaryKind::kPower);
}

const char* unsupported_pow(const Node& node) {
    const ElementType exponent = node.input(1)->facts.type;
    if (!is_float(node.input(0)->facts.type) && is_float(exponent) && !squares(node)) {
        // CUDA's pow may fall just short of a whole result, even in double, and truncation would then lose one.
        return "of integers with an exponent that is a float";
    }
    return fits_in_double_or_int64(exponent) ? nullptr : "with an exponent of uint64";
}

Kernel bind_clip(const BindRequest& request) {
    const std::optional<UnaryFunction> clamp = unary_function(request.node);
    return mapping(clamp ? ScalarFunction{.unary = *clamp} : ScalarFunction{.form = Form::kClamp});
}

Kernel bind_is_inf(const BindRequest& request) {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const auto [negative, positive] = request.node.parameters.as<IsInfParameters>();
    if (negative && positive) {
        return mapping({.form = Form::kIsInfinite});
    }
    return mapping({.form = Form::kIsBetween,
                    .unary = {.alpha = negative ? -kInfinity : kInfinity, .beta = positive ? kInfinity : -kInfinity}});
}

Job plan_chain(const Signature& signature) {
    return run_program(signature.node.parameters.as<ChainParameters>().steps, signature.inputs, signature.output);
}

const char* unsupported_chain(const Node& node) {
    static_assert(kMaxChainInputs <= kMaxProgramInputs);
    return can_interpret(node.parameters.as<ChainParameters>().steps) ? nullptr : "with those steps";
}

Job plan_range(const Signature& signature) {
    return fill_range(signature.output);
}

}  // namespace

std::vector<KernelEntry> elementwise_entries() {
    constexpr auto kTakes = fits_in_double_or_int64;
    std::vector<KernelEntry> entries{
        {"Add", binary(BinaryKind::kAdd), kTakes},
        {"Sub", binary(BinaryKind::kSubtract), kTakes},
        {"Mul", binary(BinaryKind::kMultiply), kTakes},
        {"Div", binary(BinaryKind::kDivide), kTakes},
        {"Mod", bind_mod, kTakes},
        {"Pow", bind_pow, kTakes, unsupported_pow},
        {"PRelu", binary(BinaryKind::kPRelu), kTakes},
        {"Min", binary(BinaryKind::kMin), kTakes},
        {"Max", binary(BinaryKind::kMax), kTakes},
        {"Clip", bind_clip, kTakes},
        {"Equal", comparison(Comparison::kEqual), kTakes},
        {"Less", comparison(Comparison::kLess), kTakes},
        {"LessOrEqual", comparison(Comparison::kLessOrEqual), kTakes},
        {"Greater", comparison(Comparison::kGreater), kTakes},
        {"GreaterOrEqual", comparison(Comparison::kGreaterOrEqual), kTakes},
        {"IsNaN", mapping({.form = Form::kIsNan}), kTakes},
        {"IsInf", bind_is_inf, kTakes},
        {"And", bitwise(BitwiseKind::kAnd), kTakes},
        {"Or", bitwise(BitwiseKind::kOr), kTakes},
        {"Xor", bitwise(BitwiseKind::kXor), kTakes},
        {"Not", comparison(Comparison::kEqual), kTakes},  // With the zero that stands for a second input.
        {"BitwiseAnd", bitwise(BitwiseKind::kAnd), is_computable},
        {"BitwiseOr", bitwise(BitwiseKind::kOr), is_computable},
        {"BitwiseXor", bitwise(BitwiseKind::kXor), is_computable},
        {"BitwiseNot", bitwise(BitwiseKind::kNot), is_computable},
        {"BitShift", bind_bit_shift, is_computable},
        {"Where", mapping({.form = Form::kSelect}), kTakes},
        {"Cast", mapping({.form = Form::kUnary}), kTakes},
        {kChainOperator, kernel_of({kAnyStrides}, kAnyStrides, plan_chain, {0, 1, 2, 3, 4}), is_device_float,
         unsupported_chain},
        {"Range", kernel_of({kAnyStrides}, kRowMajor, plan_range), kTakes},
    };
    for (const std::string_view op : unary_operators()) {
        const bool keeps_integers = op == "Abs" || op == "Neg" || op == "Sign" || op == "Relu";
        entries.push_back({op, bind_unary, keeps_integers ? kTakes : is_float});
    }
    return entries;
}

}  // namespace sardonyx::cuda
