#include "graph/ops/math/unary_functions.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/tensor/element_traits.h"

namespace sardonyx {
namespace {

/// An operator, its function, and the defaults of that.
struct Entry {
    std::string_view op;
    UnaryKind kind;
    float alpha = 0;
    float beta = 0;
};

constexpr std::array kEntries{
    Entry{"Abs", UnaryKind::kAbs},
    Entry{"Neg", UnaryKind::kNegate},
    Entry{"Sign", UnaryKind::kSign},
    Entry{"Floor", UnaryKind::kFloor},
    Entry{"Ceil", UnaryKind::kCeil},
    Entry{"Round", UnaryKind::kRound},
    Entry{"Reciprocal", UnaryKind::kReciprocal},
    Entry{"Sqrt", UnaryKind::kSqrt},
    Entry{"Exp", UnaryKind::kExp},
    Entry{"Log", UnaryKind::kLog},
    Entry{"Expm1", UnaryKind::kExpm1},
    Entry{"Log1p", UnaryKind::kLog1p},
    Entry{"Sin", UnaryKind::kSin},
    Entry{"Cos", UnaryKind::kCos},
    Entry{"Tanh", UnaryKind::kTanh},
    Entry{"Tan", UnaryKind::kTan},
    Entry{"Asin", UnaryKind::kAsin},
    Entry{"Acos", UnaryKind::kAcos},
    Entry{"Atan", UnaryKind::kAtan},
    Entry{"Sinh", UnaryKind::kSinh},
    Entry{"Cosh", UnaryKind::kCosh},
    Entry{"Asinh", UnaryKind::kAsinh},
    Entry{"Acosh", UnaryKind::kAcosh},
    Entry{"Atanh", UnaryKind::kAtanh},
    Entry{"Erf", UnaryKind::kErf},
    Entry{"Sigmoid", UnaryKind::kSigmoid},
    Entry{"Relu", UnaryKind::kRelu},
    Entry{"LeakyRelu", UnaryKind::kLeakyRelu, 0.01F},
    Entry{"Selu", UnaryKind::kSelu, 1.67326319F, 1.05070102F},
    Entry{"Elu", UnaryKind::kSelu, 1, 1},
    Entry{"Softplus", UnaryKind::kSoftplus},
    Entry{"HardSigmoid", UnaryKind::kHardSigmoid, 0.2F, 0.5F},
    Entry{"HardSwish", UnaryKind::kHardSwish},
    Entry{"Swish", UnaryKind::kSwish, 1},
    Entry{"Gelu", UnaryKind::kGelu},
    Entry{"Celu", UnaryKind::kCelu, 1},
    Entry{"Softsign", UnaryKind::kSoftsign},
    Entry{"ThresholdedRelu", UnaryKind::kThresholdedRelu, 1},
    Entry{"Mish", UnaryKind::kMish},
    Entry{"Shrink", UnaryKind::kShrink, 0.5F, 0},
};

const Entry* find_entry(std::string_view op) {
    const auto* entry = std::ranges::find(kEntries, op, &Entry::op);
    return entry != kEntries.end() ? entry : nullptr;
}

std::optional<UnaryFunction> fixed_clamp(const Node& clip) {
    const auto bound = [&](size_t index) {
        const Facts& facts = clip.input(index)->facts;
        return facts.rank() == 0 && is_float(facts.type) && bit_width(facts.type) <= 32 ? facts.single_number()
                                                                                        : std::nullopt;
    };
    const std::optional<double> low = bound(1);
    const std::optional<double> high = bound(2);
    if (!low || !high) {
        return std::nullopt;
    }
    return UnaryFunction{UnaryKind::kClamp, static_cast<float>(*low), static_cast<float>(*high)};
}

}  // namespace

std::vector<std::string_view> unary_operators() {
    std::vector<std::string_view> names(kEntries.size());
    std::ranges::transform(kEntries, names.begin(), &Entry::op);
    return names;
}

std::optional<UnaryFunction> unary_function(const Node& node) {
    if (const auto* function = node.parameters.find<UnaryFunction>()) {
        return *function;
    }
    if (node.op().custom) {
        return std::nullopt;
    }
    if (const Entry* entry = find_entry(node.op().name)) {
        return UnaryFunction{entry->kind, entry->alpha, entry->beta};
    }
    return node.is("Clip") ? fixed_clamp(node) : std::nullopt;
}

UnaryFunction default_unary_function(std::string_view op) {
    const Entry* entry = find_entry(op);
    if (entry == nullptr) {
        fail(ErrorCode::kInternal, "{} is no function of one element", op);
    }
    return {entry->kind, entry->alpha, entry->beta};
}

std::string to_string(UnaryKind kind) {
    switch (kind) {
        case UnaryKind::kIdentity:
            return "Identity";
        case UnaryKind::kSquare:
            return "Square";
        case UnaryKind::kClamp:
            return "Clip";
        case UnaryKind::kGeluTanh:
            return "FastGelu";
        default:
            return std::string(std::ranges::find(kEntries, kind, &Entry::kind)->op);
    }
}

}  // namespace sardonyx
