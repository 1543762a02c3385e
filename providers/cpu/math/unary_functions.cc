#include "providers/cpu/math/unary_functions.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "graph/ops/math/epilogue.h"

namespace sardonyx::cpu {
namespace {

/// The attribute that sets a parameter, if any does, and its default.
struct Setting {
    std::string_view attribute;
    float fallback = 0;

    [[nodiscard]] float from(const Attributes& attributes) const {
        return attribute.empty() ? fallback : attributes.real(attribute, fallback);
    }
};

struct Entry {
    std::string_view op;
    UnaryKind kind;
    Setting alpha;
    Setting beta;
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
    Entry{"LeakyRelu", UnaryKind::kLeakyRelu, {"alpha", 0.01F}},
    Entry{"Elu", UnaryKind::kSelu, {"alpha", 1}, {"", 1}},
    Entry{"Selu", UnaryKind::kSelu, {"alpha", 1.67326319F}, {"gamma", 1.05070102F}},
    Entry{"Softplus", UnaryKind::kSoftplus},
    Entry{"HardSigmoid", UnaryKind::kHardSigmoid, {"alpha", 0.2F}, {"beta", 0.5F}},
    Entry{"HardSwish", UnaryKind::kHardSwish},
    Entry{"Swish", UnaryKind::kSwish, {"alpha", 1}},
    Entry{"Gelu", UnaryKind::kGelu},
    Entry{"Celu", UnaryKind::kCelu, {"alpha", 1}},
    Entry{"Softsign", UnaryKind::kSoftsign},
    Entry{"ThresholdedRelu", UnaryKind::kThresholdedRelu, {"alpha", 1}},
    Entry{"Mish", UnaryKind::kMish},
    Entry{"Shrink", UnaryKind::kShrink, {"lambd", 0.5F}, {"bias", 0}},
};

bool asks_for_tanh(const Attributes& attributes) {
    const std::string_view form = attributes.text("approximate", "none");
    require(form == "none" || form == "tanh", "attribute 'approximate' cannot be '{}'", form);
    return form == "tanh";
}

}  // namespace

std::vector<std::string_view> unary_operators() {
    std::vector<std::string_view> names(kEntries.size());
    std::ranges::transform(kEntries, names.begin(), &Entry::op);
    return names;
}

std::optional<UnaryFunction> unary_function(std::string_view op, const Attributes& attributes) {
    if (op == "Clip") {
        return UnaryFunction{UnaryKind::kClamp, attributes.real("min", 0), attributes.real("max", 0)};
    }
    const auto* entry = std::ranges::find(kEntries, op, &Entry::op);
    if (entry == kEntries.end()) {
        return std::nullopt;
    }
    const bool is_tanh_gelu = entry->kind == UnaryKind::kGelu && asks_for_tanh(attributes);
    return UnaryFunction{is_tanh_gelu ? UnaryKind::kGeluTanh : entry->kind, entry->alpha.from(attributes),
                         entry->beta.from(attributes)};
}

UnaryFunction fused_activation(const Attributes& attributes, const std::string& prefix) {
    const std::string own_prefix = prefix + std::string(kActivationPrefix);
    Attributes own;
    for (const auto& [name, value] : attributes.entries()) {
        if (name.starts_with(own_prefix)) {
            own.set(name.substr(own_prefix.size()), value);
        }
    }
    return unary_function(attributes.text(prefix + std::string(kActivationAttribute), ""), own)
        .value_or(UnaryFunction());
}

}  // namespace sardonyx::cpu
