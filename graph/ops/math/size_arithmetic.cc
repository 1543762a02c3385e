#include "graph/ops/math/size_arithmetic.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace sardonyx {
namespace {

/// One element of each input.
using Elements = std::array<Dim, 3>;

struct Rule {
    std::string_view op;
    Dim (*apply)(const Elements&);
};

/// At load there may be no proof either way.
Dim truth(bool is_true, bool is_false) {
    return is_true || is_false ? Dim(is_true ? 1 : 0) : Dim();
}

Dim equality(const Elements& x) {
    return x[0] == x[1] ? 1 : truth(false, differ(x[0], x[1]) || x[0] < x[1] || x[0] > x[1]);
}

constexpr auto kRules = std::to_array<Rule>({
    {"Add", [](const Elements& x) { return x[0] + x[1]; }},
    {"Sub", [](const Elements& x) { return x[0] - x[1]; }},
    {"Mul", [](const Elements& x) { return x[0] * x[1]; }},
    {"Div", [](const Elements& x) { return x[0] / x[1]; }},
    // The two kinds of remainder agree where nothing is negative.
    {"Mod", [](const Elements& x) { return x[0] >= 0 && x[1] > 0 ? x[0] % x[1] : Dim(); }},
    {"Neg", [](const Elements& x) { return x[0] * -1; }},
    {"Abs", [](const Elements& x) { return maximum(x[0], x[0] * -1); }},
    {"Min", [](const Elements& x) { return minimum(x[0], x[1]); }},
    {"Max", [](const Elements& x) { return maximum(x[0], x[1]); }},
    {"Clip", [](const Elements& x) { return minimum(maximum(x[0], x[1]), x[2]); }},
    {"Equal", equality},
    {"Less", [](const Elements& x) { return truth(x[0] < x[1], x[0] >= x[1]); }},
    {"LessOrEqual", [](const Elements& x) { return truth(x[0] <= x[1], x[0] > x[1]); }},
    {"Greater", [](const Elements& x) { return truth(x[0] > x[1], x[0] <= x[1]); }},
    {"GreaterOrEqual", [](const Elements& x) { return truth(x[0] >= x[1], x[0] < x[1]); }},
    {"Where", [](const Elements& x) { return x[0].is_fixed() ? x[x[0] == 0 ? 2 : 1] : Dim(); }},
});

}  // namespace

std::optional<Dims> computed_elements(const Inference& call) {
    const ElementType type = call.input(call.input_count() - 1).type;
    const std::optional<Dims>& shape = call.outputs().front().shape;
    if ((type != ElementType::kInt64 && type != ElementType::kInt32) || !shape || shape->size() > 1) {
        return std::nullopt;
    }
    const Rule* const rule = std::ranges::find(kRules, call.node().op().name, &Rule::op);
    if (rule == kRules.end()) {
        return std::nullopt;
    }
    std::array<Dims, std::tuple_size_v<Elements>> inputs;
    size_t count = 0;
    for (size_t input = 0; input < call.input_count(); ++input) {
        inputs.at(input) = call.input(input).symbolic_elements().value_or(Dims());
        if (inputs.at(input).empty()) {
            return std::nullopt;
        }
        count = std::max(count, inputs.at(input).size());
    }
    Dims results;
    for (size_t index = 0; index < count; ++index) {
        Elements elements;
        for (size_t input = 0; input < call.input_count(); ++input) {
            elements.at(input) = inputs.at(input)[index % inputs.at(input).size()];
        }
        results.push_back(rule->apply(elements));
    }
    return results;
}

}  // namespace sardonyx
