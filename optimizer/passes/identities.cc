// Removes nodes that change nothing, and merges chains of views.

#include <algorithm>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

bool keeps_shape(const Match& match) {
    const std::optional<Dims>& shape = match.root().input(0)->facts.shape;
    return shape && shape == match.root().output()->facts.shape;
}

bool holds_only(const Edge* edge, int64_t value) {
    return edge->is_constant() &&
           std::ranges::all_of(to_integers(edge->constant()), [&](int64_t element) { return element == value; });
}

bool slices_nothing_off(const Match& match) {
    const Edge* steps = match.root().input(4);
    return keeps_shape(match) && (steps == nullptr || holds_only(steps, 1));
}

bool pads_nothing(const Match& match) {
    return keeps_shape(match) && holds_only(match.root().input(1), 0);
}

/// Nothing unless shape inference has accepted the node.
std::optional<Shape> known_permutation(const Node& transpose) {
    const std::optional<size_t> rank = transpose.output()->facts.rank();
    return rank ? std::optional(permutation_of(transpose, *rank)) : std::nullopt;
}

bool keeps_axis_order(const Match& match) {
    const std::optional<Shape> permutation = known_permutation(match.root());
    return permutation && std::ranges::is_sorted(*permutation);
}

Rule bypass(const Pattern& pattern, std::function<bool(const Match&)> condition = nullptr) {
    return {pattern, std::move(condition), [](const Match& match, Builder&) { return match.root().input(0); }};
}

Rule multiplication_by_one() {
    return {either({any("x") * scalar("one"), any("x") / scalar("one")}),
            [](const Match& match) { return match.number("one") == 1; },
            [](const Match& match, Builder&) { return match["x"]; }};
}

Rule transpose_of_transpose() {
    return {.pattern = op("Transpose", {op("Transpose", {any("x")}).as("inner")}),
            .condition =
                [](const Match& match) {
                    return known_permutation(match.root()) && known_permutation(match.node("inner"));
                },
            .replace =
                [](const Match& match, Builder& builder) {
                    const Shape inner = *known_permutation(match.node("inner"));
                    const Shape outer = *known_permutation(match.root());
                    Integers combined;
                    for (const int64_t axis : outer) {
                        combined.push_back(inner[axis]);
                    }
                    return builder.transpose(match["x"], combined);
                },
            .allows_shared_values = true};
}

/// A size of zero refers to the inner result, unless `allowzero` makes it literal.
bool ignores_inner_shape(const Match& match) {
    const Edge* sizes = match["sizes"];
    return match.root().parameters.as<ReshapeParameters>().allows_zero ||
           (sizes->is_constant() && std::ranges::count(to_integers(sizes->constant()), 0) == 0);
}

Rule undone_reshape() {
    return {.pattern = op("Reshape", {op("Reshape", {any("x"), any("inner sizes")}), any("sizes")}),
            .condition =
                [](const Match& match) {
                    return match["x"]->facts.shape && match["x"]->facts.shape == match.root().output()->facts.shape;
                },
            .replace = [](const Match& match, Builder&) { return match["x"]; },
            .allows_shared_values = true};
}

Rule reshape_of_reshape() {
    const Pattern inner = either({op("Reshape"), op("Flatten"), op("Squeeze"), op("Unsqueeze")}).as("inner");
    return {.pattern = op("Reshape", {inner, any("sizes")}),
            .condition = [](const Match& match) { return match["inner"]->facts.shape && ignores_inner_shape(match); },
            .replace =
                [](const Match& match, Builder& builder) {
                    return builder.add("Reshape", {match.node("inner").input(0), match["sizes"]},
                                       match.root().parameters);
                },
            .allows_shared_values = true};
}

/// The shape of a Reshape's result. With `as_asked`, a computed size is taken not to be a zero that copies another.
std::optional<Dims> reshaped_sizes(const Node& reshape, bool as_asked) {
    std::optional<Dims> shape = reshape.output()->facts.shape;
    const std::optional<Dims> asked = reshape.input(1)->facts.symbolic_elements();
    for (size_t axis = 0; as_asked && shape && asked && axis < std::min(shape->size(), asked->size()); ++axis) {
        if (const Dim& size = (*asked)[axis]; !size.is_constant() && !size.is_unknown()) {
            (*shape)[axis] = size;
        }
    }
    return shape;
}

/// In [batch, heads, tokens, size] with fixed heads, an empty batch copies a zero and no tokens end in an error.
bool has_fixed_heads(const Dims& shape) {
    const auto is_fixed = [](const Dim& size) { return size.is_constant() && size.value() > 0; };
    return shape.size() == 4 && is_fixed(shape[1]) && is_fixed(shape[3]);
}

bool swaps_only_matrix_axes(const Match& match) {
    const std::optional<Dims>& input = match["x"]->facts.shape;
    if (!input || input->size() < 2 || known_permutation(match.node("swapped")) != Shape{0, 2, 1}) {
        return false;
    }
    const std::optional<Dims> merged = reshaped_sizes(match.node("merged"), has_fixed_heads(*input));
    Dims expected = *input;
    std::swap(expected[expected.size() - 2], expected.back());
    return reshaped_sizes(match.root(), has_fixed_heads(*input)) == expected && merged &&
           merged->from(1) == input->from(input->size() - 2);
}

/// PyTorch's dynamo exporter transposes a batch of matrices by merging the batch axes and splitting them again.
Rule transpose_between_reshapes() {
    const Pattern merged = op("Reshape", {any("x"), any("merged sizes")}).as("merged");
    return {.pattern = op("Reshape", {op("Transpose", {merged}).as("swapped"), any("sizes")}),
            .condition = swaps_only_matrix_axes,
            .replace =
                [](const Match& match, Builder& builder) {
                    Integers permutation = axis_range(0, *match["x"]->facts.rank());
                    std::swap(permutation[permutation.size() - 2], permutation.back());
                    return builder.transpose(match["x"], permutation);
                },
            .allows_shared_values = true};
}

/// The shape from which the Transpose could start, if the root only splits an axis that it has brought to the front.
std::optional<Integers> sizes_when_split_first(const Match& match) {
    const std::optional<Shape> permutation = known_permutation(match.node("moved"));
    const std::optional<Dims>& merged = match["merged"]->facts.shape;
    const std::optional<Dims>& moved = match["moved"]->facts.shape;
    const std::optional<Dims>& split = match.root().output()->facts.shape;
    if (!permutation || !merged || !split || merged->size() < 2 || split->size() != merged->size() + 1 ||
        (*permutation)[0] == 0 || split->from(2) != moved->from(1) || (*split)[0] * (*split)[1] != (*moved)[0]) {
        return std::nullopt;
    }
    Dims shape = *merged;
    shape[(*permutation)[0]] = (*split)[1];
    shape.insert((*permutation)[0], (*split)[0]);
    Integers sizes;
    for (const Dim& size : shape) {
        sizes.push_back(size.is_constant() ? size.value() : -1);
    }
    const bool is_spelled = std::ranges::count(sizes, -1) <= 1 && std::ranges::count(sizes, 0) == 0;
    return is_spelled ? std::optional(sizes) : std::nullopt;
}

/// PyTorch's MultiheadAttention merges the batch with the heads, which takes a copy, and splits them after a Transpose.
Rule split_after_transpose() {
    const Pattern merged = op("Reshape", {any("x"), any("merged sizes")}).as("merged");
    return {op("Reshape", {op("Transpose", {merged}).as("moved"), any("sizes")}),
            [](const Match& match) { return sizes_when_split_first(match).has_value(); },
            [](const Match& match, Builder& builder) {
                const Shape moves = *known_permutation(match.node("moved"));
                Integers permutation{moves[0], moves[0] + 1};
                for (const int64_t axis : moves.from(1)) {
                    permutation.push_back(axis > moves[0] ? axis + 1 : axis);
                }
                Edge* split = builder.add("Reshape", {match["x"], builder.integers(*sizes_when_split_first(match))});
                return builder.transpose(split, permutation);
            }};
}

int64_t gathered_axis(const Match& match) {
    return match.root().parameters.as<AlongAxis>().axis;
}

/// Sizes are left to `shape_chains`, and an index that is out of range to the run that reports it.
bool picks_one_part(const Match& match) {
    const Facts& data = match["x"]->facts;
    const Dim size = data.dim(gathered_axis(match));
    const auto limit = static_cast<double>(size.value());
    return match["index"]->facts.rank() == 0 && is_float(data.type) && data.rank() > 1 && size.is_constant() &&
           match.number("index") >= -limit && match.number("index") < limit;
}

/// A Gather of one constant position copies what a view can show.
Rule single_position() {
    return {op("Gather", {any("x"), constant("index")}), picks_one_part, [](const Match& match, Builder& builder) {
                const int64_t size = match["x"]->facts.dim(gathered_axis(match)).value();
                const int64_t first = (static_cast<int64_t>(match.number("index")) + size) % size;
                Edge* axes = builder.integers({gathered_axis(match)});
                Edge* slice =
                    builder.add("Slice", {match["x"], builder.integers({first}), builder.integers({first + 1}), axes});
                return builder.add("Squeeze", {slice, axes});
            }};
}

}  // namespace

bool remove_identities(Graph& graph, Tally& tally) {
    const Pattern reshaping = either({op("Reshape"), op("Flatten"), op("Squeeze"), op("Expand"), op("Tile")});
    const std::vector<NamedRule> rules{
        {"identity", bypass(op("Identity"))},
        {"same_shape", bypass(reshaping, keeps_shape)},
        {"single_concat", bypass(op("Concat", {any("x")}), keeps_shape)},
        {"whole_slice", bypass(op("Slice"), slices_nothing_off)},
        {"empty_pad", bypass(op("Pad"), pads_nothing)},
        {"same_order_transpose", bypass(op("Transpose"), keeps_axis_order)},
        {"times_one", multiplication_by_one()},
        {"transpose_of_transpose", transpose_of_transpose()},
        {"transpose_between_reshapes", transpose_between_reshapes()},
        {"split_after_transpose", split_after_transpose()},
        {"undone_reshape", undone_reshape()},
        {"reshape_of_reshape", reshape_of_reshape()},
        {"single_position", single_position()},
    };
    return rewrite(graph, rules, tally);
}

}  // namespace sardonyx
