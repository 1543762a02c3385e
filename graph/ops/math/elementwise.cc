#include "graph/ops/math/elementwise.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/math/conversions.h"
#include "graph/ops/math/size_arithmetic.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

using TypeFilter = bool (*)(ElementType);

struct BinaryOperator {
    std::string_view name;
    BinaryKind kind;
};

constexpr auto kBinarySteps = std::to_array<BinaryOperator>({
    {"Add", BinaryKind::kAdd},
    {"Sub", BinaryKind::kSubtract},
    {"Mul", BinaryKind::kMultiply},
    {"Div", BinaryKind::kDivide},
    {"Min", BinaryKind::kMin},
    {"Max", BinaryKind::kMax},
    {"PRelu", BinaryKind::kPRelu},
});

bool is_bool(ElementType type) {
    return type == ElementType::kBool;
}

void infer_broadcast(Inference& call) {
    Dims shape = call.shape(0);
    for (size_t index = 1; index < call.input_count(); ++index) {
        shape = broadcast_dims(shape, call.shape(index));
    }
    call.set_shape(shape);
}

void infer_elementwise(Inference& call) {
    infer_broadcast(call);
    call.set_elements(computed_elements(call));
}

void infer_cast(Inference& call) {
    call.set_shape(call.shape(0));
    call.set_elements(call.input(0).elements);
}

ElementType cast_type(const Node& node) {
    const ElementType type = node.parameters.as<CastParameters>().to;
    if (!is_computable(type)) {
        fail(ErrorCode::kNotImplemented, "Cast does not give elements of type {}", type_name(type));
    }
    return type;
}

Operator elementwise(std::string_view name, std::vector<InputRule> inputs, TypeFilter types) {
    return {.name = name,
            .inputs = std::move(inputs),
            .data_types = types,
            .infer = infer_elementwise,
            .keeps_axes = true,
            .elementwise = true};
}

Operator unary(std::string_view name, TypeFilter types) {
    return elementwise(name, {kData}, types);
}

Operator binary(std::string_view name, TypeFilter types) {
    return elementwise(name, {kData, kData}, types);
}

Operator commutative(Operator op) {
    op.commutative = true;
    return op;
}

Operator with_defaults(Operator op, Parameters defaults) {
    op.defaults = std::move(defaults);
    return op;
}

Operator predicate(Operator op) {
    op.result_type = always<ElementType::kBool>;
    return op;
}

}  // namespace

std::optional<BinaryKind> binary_kind(const Node& node) {
    const auto* entry = std::ranges::find(kBinarySteps, node.op().name, &BinaryOperator::name);
    return entry != kBinarySteps.end() && !node.op().custom ? std::optional(entry->kind) : std::nullopt;
}

std::string operator_of(const ElementwiseStep& step) {
    if (const auto* function = std::get_if<UnaryFunction>(&step)) {
        return to_string(function->kind);
    }
    if (const auto* binary = std::get_if<BinaryStep>(&step)) {
        const auto* entry = std::ranges::find(kBinarySteps, binary->kind, &BinaryOperator::kind);
        return std::string(entry != kBinarySteps.end() ? entry->name : "?");
    }
    return "Quantize";
}

std::string to_string(const ElementwiseStep& step) {
    const std::string op = operator_of(step);
    if (const auto* binary = std::get_if<BinaryStep>(&step)) {
        return binary->is_input_first ? fmt::format("{}(${}, x)", op, binary->input)
                                      : fmt::format("{}(x, ${})", op, binary->input);
    }
    if (const auto* coding = std::get_if<LinearCoding>(&step)) {
        return fmt::format("{}(x, {}, {} {})", op, coding->scale, type_name(coding->type), coding->zero_point);
    }
    const auto& function = std::get<UnaryFunction>(step);
    if (function.beta != 0 || function.kind == UnaryKind::kClamp) {
        return fmt::format("{}(x, {}, {})", op, function.alpha, function.beta);
    }
    return function.alpha != 0 ? fmt::format("{}(x, {})", op, function.alpha) : op + "(x)";
}

std::vector<Operator> elementwise_operators() {
    return {
        unary("Abs", is_number),
        unary("Neg", is_number),
        unary("Sign", is_number),
        unary("Floor", is_float),
        unary("Ceil", is_float),
        unary("Round", is_float),
        unary("Reciprocal", is_float),
        unary("Sqrt", is_float),
        unary("Exp", is_float),
        unary("Log", is_float),
        unary("Expm1", is_float),
        unary("Log1p", is_float),
        unary("Sin", is_float),
        unary("Cos", is_float),
        unary("Tanh", is_float),
        unary("Tan", is_float),
        unary("Asin", is_float),
        unary("Acos", is_float),
        unary("Atan", is_float),
        unary("Sinh", is_float),
        unary("Cosh", is_float),
        unary("Asinh", is_float),
        unary("Acosh", is_float),
        unary("Atanh", is_float),
        unary("Erf", is_number),
        unary("Sigmoid", is_float),
        unary("Relu", is_number),
        unary("LeakyRelu", is_float),
        unary("Elu", is_float),
        unary("Selu", is_float),
        unary("Softplus", is_float),
        unary("HardSigmoid", is_float),
        unary("HardSwish", is_float),
        unary("Swish", is_float),
        unary("Gelu", is_float),
        unary("Celu", is_float),
        unary("Softsign", is_float),
        unary("ThresholdedRelu", is_float),
        unary("Mish", is_float),
        unary("Shrink", is_number),
        unary("BitwiseNot", is_integer),
        unary("Not", is_bool),
        predicate(unary("IsNaN", is_float)),
        predicate(unary("IsInf", is_float)),

        commutative(binary("Add", is_number)),
        binary("Sub", is_number),
        commutative(binary("Mul", is_number)),
        binary("Div", is_number),
        with_defaults(binary("Mod", is_number), ModParameters()),
        binary("PRelu", is_number),
        commutative(binary("Min", is_number)),
        commutative(binary("Max", is_number)),
        commutative(binary("BitwiseAnd", is_integer)),
        commutative(binary("BitwiseOr", is_integer)),
        commutative(binary("BitwiseXor", is_integer)),
        binary("BitShift", is_integer),
        commutative(binary("And", is_bool)),
        commutative(binary("Or", is_bool)),
        commutative(binary("Xor", is_bool)),
        commutative(predicate(binary("Equal", is_computable))),
        predicate(binary("Less", is_number)),
        predicate(binary("LessOrEqual", is_number)),
        predicate(binary("Greater", is_number)),
        predicate(binary("GreaterOrEqual", is_number)),

        elementwise("Pow", {kData, {.type = InputRule::Type::kNumber}}, is_number),
        elementwise("Clip", {kData, kData, kData}, is_number),
        elementwise("Where", {kCondition, kData, kData}, is_computable),
        {.name = kChainOperator,
         .inputs = {kData},
         .data_types = is_float,
         .infer = infer_broadcast,
         .variadic = true,
         .keeps_axes = true,
         .elementwise = true,
         .internal = true},
        {.name = "Cast",
         .inputs = {kData},
         .result_type = cast_type,
         .infer = infer_cast,
         .keeps_axes = true,
         .elementwise = true},
    };
}

}  // namespace sardonyx
