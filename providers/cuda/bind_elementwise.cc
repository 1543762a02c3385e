#include <limits>

#include "graph/ops/math/elementwise.h"
#include "kernels/cuda/elementwise.h"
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

template <Form kForm>
Kernel bind_form(const BindRequest& /*request*/) {
    return mapping({.form = kForm});
}

template <BinaryKind kKind>
Kernel bind_binary(const BindRequest& /*request*/) {
    return mapping({.form = Form::kBinary, .binary = kKind});
}

template <Comparison kComparison>
Kernel bind_comparison(const BindRequest& /*request*/) {
    return mapping({.form = Form::kComparison, .comparison = kComparison});
}

template <BitwiseKind kKind>
Kernel bind_bitwise(const BindRequest& /*request*/) {
    return mapping({.form = Form::kBitwise, .bitwise = kKind});
}

Kernel bind_mod(const BindRequest& request) {
    return mapping({.form = Form::kBinary, .binary = request.node.parameters.as<ModParameters>().kind()});
}

Kernel bind_pow(const BindRequest& request) {
    const bool squares = request.node.input(1)->facts.single_number() == 2;
    return squares ? mapping({.unary = {UnaryKind::kSquare}}) : bind_binary<BinaryKind::kPower>(request);
}

const char* unsupported_pow(const Node& node) {
    return fits_in_double_or_int64(node.input(1)->facts.type) ? nullptr : "with an exponent of uint64";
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

Kernel bind_range(const BindRequest& /*request*/) {
    return kernel_of({kAnyStrides}, kRowMajor, [](const Signature& signature) { return fill_range(signature.output); });
}

}  // namespace

std::vector<KernelEntry> elementwise_entries() {
    constexpr auto kTakes = fits_in_double_or_int64;
    std::vector<KernelEntry> entries{
        {"Add", bind_binary<BinaryKind::kAdd>, kTakes},
        {"Sub", bind_binary<BinaryKind::kSubtract>, kTakes},
        {"Mul", bind_binary<BinaryKind::kMultiply>, kTakes},
        {"Div", bind_binary<BinaryKind::kDivide>, kTakes},
        {"Mod", bind_mod, kTakes},
        {"Pow", bind_pow, is_float, unsupported_pow},
        {"PRelu", bind_binary<BinaryKind::kPRelu>, kTakes},
        {"Min", bind_binary<BinaryKind::kMin>, kTakes},
        {"Max", bind_binary<BinaryKind::kMax>, kTakes},
        {"Clip", bind_clip, kTakes},
        {"Equal", bind_comparison<Comparison::kEqual>, kTakes},
        {"Less", bind_comparison<Comparison::kLess>, kTakes},
        {"LessOrEqual", bind_comparison<Comparison::kLessOrEqual>, kTakes},
        {"Greater", bind_comparison<Comparison::kGreater>, kTakes},
        {"GreaterOrEqual", bind_comparison<Comparison::kGreaterOrEqual>, kTakes},
        {"IsNaN", bind_form<Form::kIsNan>, kTakes},
        {"IsInf", bind_is_inf, kTakes},
        {"And", bind_bitwise<BitwiseKind::kAnd>, kTakes},
        {"Or", bind_bitwise<BitwiseKind::kOr>, kTakes},
        {"Xor", bind_bitwise<BitwiseKind::kXor>, kTakes},
        {"Not", bind_comparison<Comparison::kEqual>, kTakes},  // With the zero that stands for a second input.
        {"BitwiseAnd", bind_bitwise<BitwiseKind::kAnd>, kTakes},
        {"BitwiseOr", bind_bitwise<BitwiseKind::kOr>, kTakes},
        {"BitwiseXor", bind_bitwise<BitwiseKind::kXor>, kTakes},
        {"BitwiseNot", bind_bitwise<BitwiseKind::kNot>, kTakes},
        {"Where", bind_form<Form::kSelect>, kTakes},
        {"Cast", bind_form<Form::kUnary>, kTakes},
        {"Range", bind_range, kTakes},
    };
    for (const std::string_view op : unary_operators()) {
        const bool keeps_integers = op == "Abs" || op == "Neg" || op == "Sign" || op == "Relu";
        entries.push_back({op, bind_unary, keeps_integers ? kTakes : is_float});
    }
    return entries;
}

}  // namespace sardonyx::cuda
