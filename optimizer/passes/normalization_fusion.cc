// Layer and RMS normalisation: first the bare normalisation, then the gain and the bias that follow it. Also the form
// in which PyTorch exports a group normalisation.

#include <algorithm>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/normalizations.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

constexpr size_t kGainInput = 1;
constexpr size_t kShiftInput = 2;

/// The first axis, counted from the end, if a ReduceMean keeps its axes and covers all from there to the last.
std::optional<int64_t> first_trailing_axis(const Node& mean) {
    if (!mean.parameters.as<ReduceParameters>().keeps_axes) {
        return std::nullopt;
    }
    const auto rank = static_cast<int64_t>(mean.input(0)->facts.rank().value_or(0));
    Integers axes = to_integers(mean.input(1)->constant());
    for (int64_t& axis : axes) {
        axis = axis >= 0 ? axis - rank : axis;
    }
    std::ranges::sort(axes);
    for (size_t index = 0; index < axes.size(); ++index) {
        if (axes[index] != static_cast<int64_t>(index) - std::ssize(axes)) {
            return std::nullopt;
        }
    }
    return axes.empty() ? std::nullopt : std::optional(axes.front());
}

/// `values` over their root mean square.
Pattern standardized(const Pattern& values) {
    const Pattern squares = either({op("Pow", {values, number(2)}), values * values});
    const Pattern variance = op("ReduceMean", {squares, constant("variance axes")}).as("variance");
    const Pattern deviation = op("Sqrt", {variance + scalar("epsilon")});
    return either({values / deviation, values * either({op("Reciprocal", {deviation}), number(1) / deviation})});
}

bool spans_trailing_axes(const Match& match) {
    const std::optional<int64_t> axis = first_trailing_axis(match.node("variance"));
    return axis && (match["mean"] == nullptr || first_trailing_axis(match.node("mean")) == axis);
}

Rule bare_normalization(const Target& target, std::string_view name, const Pattern& values) {
    const auto replace = [name](const Match& match, Builder& builder) {
        return builder.add(name, {match["x"]},
                           NormalizationParameters{.axis = *first_trailing_axis(match.node("variance")),
                                                   .epsilon = static_cast<float>(match.number("epsilon"))});
    };
    return fusion(target, name, {standardized(values), spans_trailing_axes, replace});
}

/// Whether broadcasting `operand` against `result` provably leaves the shape of `result`.
bool fits_within(const Facts& operand, const Facts& result) {
    if (!operand.shape || !result.shape || operand.shape->size() > result.shape->size()) {
        return false;
    }
    for (int64_t axis = -std::ssize(*operand.shape); axis < 0; ++axis) {
        if (operand.dim(axis) != 1 && operand.dim(axis) != result.dim(axis)) {
            return false;
        }
    }
    return true;
}

/// Makes the other operand of the root the normalisation's input at `index`. The gain applies before the shift.
Rule absorb(const Pattern& pattern, size_t index) {
    return {pattern,
            [index](const Match& match) {
                const Facts& operand = match["operand"]->facts;
                return match.node("norm").inputs().size() <= index && operand.rank() <= 1 &&
                       fits_within(operand, match["norm"]->facts);
            },
            [index](const Match& match, Builder& builder) {
                const Node& norm = match.node("norm");
                std::vector<Edge*> inputs = norm.inputs();
                inputs.resize(index);
                inputs.push_back(match["operand"]);
                return builder.add_like(norm, inputs).output();
            }};
}

/// Whether each row of a reshaped tensor is a group of its channels, and the result gets its shape back.
bool normalizes_groups(const Match& match) {
    const Facts& x = match["x"]->facts;
    const Facts& rows = match["rows"]->facts;
    const Dim groups = rows.dim(1);
    const bool forms_groups = x.rank() >= 2 && rows.rank() >= 2 && !x.dim(0).is_unknown() && rows.dim(0) == x.dim(0) &&
                              x.dim(1).is_constant() && groups.is_constant() && groups.value() > 0 &&
                              x.dim(1).value() % groups.value() == 0;
    return forms_groups && !match.node("norm").parameters.as<GroupNormalizationParameters>().groups &&
           std::ranges::none_of(*x.shape, &Dim::is_unknown) &&
           (match.root().output()->facts.shape == x.shape || match["shape"]->facts.elements == x.shape);
}

Rule group_normalization(const Target& target) {
    constexpr std::string_view kName = "GroupNormalization";
    const Pattern rows = op("Reshape", {any("x"), any("sizes")}).as("rows");
    const Pattern norm = op(kName, {rows, any("gains"), any("shifts")}).as("norm");
    const auto replace = [kName](const Match& match, Builder& builder) {
        auto grouped = match.node("norm").parameters.as<GroupNormalizationParameters>();
        grouped.groups = match["rows"]->facts.dim(1).value();
        grouped.per_group = true;
        return builder.add(kName, {match["x"], match["gains"], match["shifts"]}, grouped);
    };
    return fusion(target, kName, {op("Reshape", {norm, any("shape")}), normalizes_groups, replace});
}

}  // namespace

void fuse_normalizations(Graph& graph, const Target& target, Tally& tally) {
    const Pattern x = any("x");
    const Pattern centered = (x - op("ReduceMean", {x, constant("mean axes")}).as("mean")).as("centered");
    const Pattern layer_norm = op("LayerNormalization");
    const std::vector<NamedRule> rules{
        {"layer_norm", bare_normalization(target, "LayerNormalization", centered)},
        {"rms_norm", bare_normalization(target, "RMSNormalization", x)},
        {"group_norm", group_normalization(target)},
        {"norm_gain", absorb(either({layer_norm, op("RMSNormalization")}).as("norm") * any("operand"), kGainInput)},
        {"norm_shift", absorb(layer_norm.as("norm") + any("operand"), kShiftInput)},
    };
    rewrite(graph, rules, tally);
}

}  // namespace sardonyx
