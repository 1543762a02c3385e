// Rotary embedding as exporters spell it: x * cos + concat(-second half, first half) * sin.

#include "graph/ops/axes.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

constexpr std::string_view kRotation = "RotateHalves";

bool is_last_axis(std::optional<double> axis, const Facts& facts) {
    return axis && facts.shape && (*axis == -1 || *axis + 1 == static_cast<double>(facts.shape->size()));
}

/// Whether a Slice takes just one half of the last axis.
bool takes_half(const Node& slice, const Match& match, int64_t half) {
    const Facts& whole = match["x"]->facts;
    const auto number = [&](size_t input, double fallback) {
        return slice.input(input) != nullptr ? slice.input(input)->facts.single_number() : fallback;
    };
    const auto size = static_cast<double>(whole.dim(-1).value());
    const std::optional<double> start = number(1, 0);
    return slice.input(0) == match["x"] && is_last_axis(number(3, 0), whole) && number(4, 1) == 1 && start &&
           (*start < 0 ? *start + size : *start) == static_cast<double>(half) * size / 2 &&
           slice.output()->facts.dim(-1) * 2 == whole.dim(-1);
}

bool is_rotation(const Match& match) {
    const Facts& data = match["x"]->facts;
    const auto axis = static_cast<double>(match.node("turned").parameters.as<AlongAxis>().axis);
    return data.dim(-1).is_constant() && match["cosines"]->facts.dim(-1) == data.dim(-1) &&
           match["sines"]->facts.dim(-1) == data.dim(-1) && is_last_axis(axis, data) &&
           takes_half(match.node("first"), match, 0) && takes_half(match.node("second"), match, 1);
}

Rule rotated_halves() {
    const Pattern turned = op("Concat", {op("Neg", {op("Slice").as("second")}), op("Slice").as("first")}).as("turned");
    return {any("x") * any("cosines") + turned * any("sines"), is_rotation, [](const Match& match, Builder& builder) {
                return builder.add(kRotation, {match["x"], match["cosines"], match["sines"]});
            }};
}

}  // namespace

void fuse_rotary_embedding(Graph& graph, const Target& target, Tally& tally) {
    rewrite(graph, {{"rotated_halves", fusion(target, kRotation, rotated_halves())}}, tally);
}

}  // namespace sardonyx
