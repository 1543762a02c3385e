#include "optimizer/passes/independent_axes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <ranges>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/nn/attention.h"
#include "graph/ops/nn/normalizations.h"
#include "graph/ops/products/product_form.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

enum SliceInput : std::uint8_t { kStarts = 1, kEnds, kAxes, kSteps };

bool are_alike(const Dim& left, const Dim& right, SizeMatch match) {
    if (left == right) {
        return true;
    }
    if (match == SizeMatch::kEqual || left == 1 || right == 1 || differ(left, right)) {
        return false;
    }
    const Dim both = broadcast_dims({left}, {right})[0];
    return both == left || both == right;
}

/// Fills in the axis of an input that broadcasts to the output. False if only a run could tell whether it repeats.
bool follow_broadcast(const Node& node, size_t input, size_t axis, SizeMatch match, InputAxes& axes) {
    if (node.input(input) == nullptr) {
        return true;
    }
    const Dims& whole = node.output()->facts.shape.value();
    const Dims& shape = node.input(input)->facts.shape.value();
    if (axis + shape.size() < whole.size()) {
        return true;
    }
    const size_t own_axis = axis + shape.size() - whole.size();
    if (are_alike(shape[own_axis], whole[axis], match)) {
        axes[input] = own_axis;
    }
    return axes[input] || shape[own_axis] == 1;
}

std::optional<InputAxes> broadcast_axes(const Node& node, size_t axis, SizeMatch match,
                                        std::span<const size_t> inputs) {
    InputAxes axes(node.inputs().size());
    const auto follows = [&](size_t input) { return follow_broadcast(node, input, axis, match, axes); };
    return std::ranges::all_of(inputs, follows) ? std::optional(axes) : std::nullopt;
}

std::optional<InputAxes> broadcast_axes(const Node& node, size_t axis, SizeMatch match) {
    std::vector<size_t> inputs(node.inputs().size());
    std::iota(inputs.begin(), inputs.end(), 0);
    return broadcast_axes(node, axis, match, inputs);
}

InputAxes only_of_data(const Node& node, size_t axis) {
    InputAxes axes(node.inputs().size());
    axes.front() = axis;
    return axes;
}

/// Whether each of the first sizes of `wider` is that of `narrower`, or an expression that broadcasts it. A constant
/// broadcasts with any symbol, but a Reshape never checks that, so such a pair says nothing here.
bool begins_with_broadcast_of(const Dims& wider, const Dims& narrower, size_t count) {
    return std::ranges::equal(
        wider | std::views::take(count), narrower | std::views::take(count), [](const Dim& wide, const Dim& narrow) {
            return wide == narrow || (!wide.is_constant() && !narrow.is_constant() && !differ(wide, narrow) &&
                                      broadcast_dims({wide}, {narrow})[0] == wide);
        });
}

/// The sizes behind `axis` that a Reshape gives, if it leaves the others as they are and these are constants.
std::optional<Integers> trailing_sizes(const Node& reshape, size_t axis) {
    const Dims& input = reshape.input(0)->facts.shape.value();
    const Dims& output = reshape.output()->facts.shape.value();
    if (axis >= input.size() || !product(input.from(axis + 1)).is_constant()) {
        return std::nullopt;
    }
    if (!begins_with_broadcast_of(input, output, axis + 1) && !begins_with_broadcast_of(output, input, axis + 1)) {
        return std::nullopt;
    }
    // A size that was given as -1 may be unknown, because the leading ones only broadcast.
    int64_t rest = product(input.from(axis + 1)).value();
    Integers sizes;
    for (const Dim& size : output.from(axis + 1)) {
        sizes.push_back(size.is_constant() ? size.value() : -1);
        rest = sizes.back() > 0 && rest % sizes.back() == 0 ? rest / sizes.back() : (sizes.back() < 0 ? rest : 0);
    }
    const auto unknowns = std::ranges::count(sizes, -1);
    std::ranges::replace(sizes, -1, rest);
    // One that would be 1 is there to take up what the leading sizes leave.
    return (unknowns == 1 && rest > 1) || (unknowns == 0 && rest == 1) ? std::optional(sizes) : std::nullopt;
}

bool is_linear_layer(const Node& node) {
    const Edge* zero_point = node.input(kDataZeroPointInput);
    return node.is("MatMul") && (product_form(node).has_blocks() || node.input(kWeightsInput)->facts.rank() == 2) &&
           (zero_point == nullptr || has_one_element(zero_point));
}

/// With a window, a query's place among the others decides what it sees.
bool has_independent_queries(const Node& attention) {
    return !attention.parameters.as<AttentionParameters>().window.is_bounded() && attention.outputs().size() == 1;
}

std::optional<size_t> sliced_axis(const Node& slice) {
    const Edge* axes = slice.input(kAxes);
    const std::optional<double> axis = axes != nullptr ? axes->facts.single_number() : 0;
    if (!axis || !has_one_element(slice.input(kStarts))) {
        return std::nullopt;
    }
    return normalize_axis(static_cast<int64_t>(*axis), slice.output()->facts.rank().value());
}

bool has_known_ranks(const Node& node) {
    const auto is_known = [](const Edge* edge) { return edge == nullptr || edge->facts.shape; };
    return std::ranges::all_of(node.inputs(), is_known) && std::ranges::all_of(node.outputs(), is_known);
}

/// Whether the inputs broadcast, and the node mixes only other axes than this one.
bool broadcasts_along(const Node& node, size_t axis, size_t rank) {
    if (node.is("LayerNormalization") || node.is("RMSNormalization")) {
        return axis < normalize_axis(node.parameters.as<NormalizationParameters>().axis, rank);
    }
    if (node.is("Softmax") || node.is("LogSoftmax")) {
        return axis != axis_of(node, rank);
    }
    if (node.is("QuantizeLinear") || node.is("DequantizeLinear")) {
        return has_one_element(node.input(1)) && is_computable(node.input(0)->facts.type) &&
               is_computable(node.output()->facts.type);
    }
    return node.op().elementwise || (node.is("RotateHalves") && axis + 1 < rank);
}

}  // namespace

std::optional<InputAxes> independent_axes(const Node& node, size_t axis, SizeMatch match) {
    if (!has_known_ranks(node)) {
        return std::nullopt;
    }
    const size_t rank = node.output()->facts.rank().value();
    if (broadcasts_along(node, axis, rank)) {
        return broadcast_axes(node, axis, match);
    }
    if (is_linear_layer(node) && axis + 1 < rank) {
        return broadcast_axes(node, axis, match, std::array{size_t{0}, kEpilogueInput});
    }
    if (node.is(kAttention) && axis + 2 == rank && has_independent_queries(node)) {
        using enum attention_input::Index;
        return broadcast_axes(node, axis, match, std::to_array<size_t>({kQueries, kMask, kBias, kSecondBias}));
    }
    if (node.is("Concat") && axis != axis_of(node, rank)) {
        return InputAxes(node.inputs().size(), axis);
    }
    if (node.is("Transpose")) {
        return only_of_data(node, permutation_of(node, rank)[axis]);
    }
    const bool keeps_axis = (node.is("Reshape") && trailing_sizes(node, axis)) ||
                            (node.is("Split") && axis != axis_of(node, rank)) ||
                            (node.is("Slice") && sliced_axis(node).value_or(axis) != axis);
    return keeps_axis ? std::optional(only_of_data(node, axis)) : std::nullopt;
}

std::vector<Edge*> add_for_other_rows(const Node& node, size_t axis, std::vector<Edge*> inputs, Builder& builder) {
    if (!node.is("Reshape")) {
        Node& added = builder.add_like(node, std::move(inputs));
        added.origin = node.origin;
        return added.outputs();
    }
    Integers sizes = trailing_sizes(node, axis).value();
    sizes.insert(sizes.begin(), axis + 1, 0);
    return {builder.add("Reshape", {inputs.front(), builder.integers(sizes)}, ReshapeParameters())};
}

std::optional<Selection> Selection::of(const Node& node) {
    const auto is_given_early = [](const Edge* input) { return input == nullptr || input->producer() == nullptr; };
    if ((!node.is("Slice") && !node.is("Gather")) || node.provider || !has_known_ranks(node) ||
        !std::all_of(node.inputs().begin() + 1, node.inputs().end(), is_given_early)) {
        return std::nullopt;
    }
    if (node.is("Slice")) {
        const std::optional<size_t> axis = sliced_axis(node);
        return axis ? std::optional(Selection{&node, *axis}) : std::nullopt;
    }
    const Selection selection{&node, axis_of(node, node.input(0)->facts.rank().value())};
    return node.input(1)->facts.rank() == 1 || (node.input(1)->facts.rank() == 0 && selection.position())
               ? std::optional(selection)
               : std::nullopt;
}

std::optional<int64_t> Selection::position() const {
    constexpr double kFar = 0x1p30;  // An end beyond any sequence.
    const std::optional<double> first = node->input(kStarts)->facts.single_number();
    if (!first || std::abs(*first) >= kFar) {
        return std::nullopt;
    }
    if (node->is("Slice")) {
        const std::optional<double> end = node->input(kEnds)->facts.single_number();
        const bool ends_next = *first == -1 ? end >= kFar : end == *first + 1;
        if (!ends_next || (node->input(kSteps) != nullptr && node->input(kSteps)->facts.single_number() != 1)) {
            return std::nullopt;
        }
    }
    return static_cast<int64_t>(*first);
}

}  // namespace sardonyx
