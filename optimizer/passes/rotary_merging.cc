// Makes one RoPE of those of the queries and the keys, where their heads lie side by side in one tensor.
//
//              .-> heads -> Rotate
//     Split --+                          =>     Slice -> heads -> Rotate -> Split
//              '-> heads -> Rotate

#include <algorithm>
#include <array>
#include <optional>

#include "graph/ops/axes.h"
#include "graph/ops/nn/decoding.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

/// A rotation of one part of a Split. That cuts either the heads of four axes, or the last of [batch, tokens, columns].
struct RotatedPart {
    Node* rotation;
    const Node* split;
    size_t part;
    bool has_columns;
    int64_t head_axis;  ///< Of the rotation.

    [[nodiscard]] const Facts& heads() const { return rotation->input(0)->facts; }
    [[nodiscard]] int64_t head_count() const { return heads().dim(head_axis).value(); }
    [[nodiscard]] int64_t split_axis() const { return has_columns ? 2 : head_axis; }
};

constexpr std::array<int64_t, 4> kHeadsBeforeTokens{0, 2, 1, 3};

const Node* producer_if(const Edge* edge, std::string_view op) {
    const Node* node = edge->producer();
    return node != nullptr && node->is(op) && !node->provider && edge->facts.shape ? node : nullptr;
}

bool turns_all_heads_alike(const Node& rotation, int64_t head_axis) {
    if (rotation.is("RotatePairs")) {
        return rotation.parameters.as<RopeParameters>().token_axis == 3 - head_axis;
    }
    return std::all_of(rotation.inputs().begin() + 1, rotation.inputs().end(), [&](const Edge* table) {
        const size_t rank = table->facts.rank().value_or(5);
        return rank <= 4 && (rank + head_axis < 4 || table->facts.dim(head_axis - 4) == 1);
    });
}

bool only_splits_columns(const Node& reshape) {
    const Facts& columns = reshape.input(0)->facts;
    const Facts& heads = reshape.output()->facts;
    return columns.rank() == 3 && heads.dim(0) == columns.dim(0) && heads.dim(1) == columns.dim(1) &&
           heads.dim(2) * heads.dim(3) == columns.dim(2);
}

std::optional<RotatedPart> rotated_part(Node& node) {
    if (!(node.is("RotatePairs") || node.is("RotateHalves")) || node.provider || node.input(0)->facts.rank() != 4) {
        return std::nullopt;
    }
    const Edge* edge = node.input(0);
    const Node* transpose = producer_if(edge, "Transpose");
    if (transpose != nullptr && !std::ranges::equal(permutation_of(*transpose, 4), kHeadsBeforeTokens)) {
        return std::nullopt;
    }
    edge = transpose != nullptr ? transpose->input(0) : edge;
    const Node* reshape = producer_if(edge, "Reshape");
    edge = reshape != nullptr ? reshape->input(0) : edge;
    const Node* split = producer_if(edge, "Split");
    if (split == nullptr || (reshape != nullptr ? !only_splits_columns(*reshape) : transpose != nullptr)) {
        return std::nullopt;
    }
    const RotatedPart found{&node, split,
                            static_cast<size_t>(std::ranges::find(split->outputs(), edge) - split->outputs().begin()),
                            reshape != nullptr, reshape != nullptr && transpose == nullptr ? 2 : 1};
    const auto is_fixed = [](const Dim& size) { return size.is_constant() && size.value() > 0; };
    const auto has_fixed_width = [&](const Edge* part) { return is_fixed(part->facts.dim(found.split_axis())); };
    const bool fits = static_cast<int64_t>(axis_of(*split, *edge->facts.rank())) == found.split_axis() &&
                      std::ranges::all_of(split->outputs(), has_fixed_width) && is_fixed(found.heads().dim(3)) &&
                      is_fixed(found.heads().dim(found.head_axis)) && turns_all_heads_alike(node, found.head_axis);
    return fits ? std::optional(found) : std::nullopt;
}

bool can_merge(const RotatedPart& left, const RotatedPart& right) {
    const Node& one = *left.rotation;
    const Node& other = *right.rotation;
    return left.split == right.split && left.part + 1 == right.part && left.head_axis == right.head_axis &&
           left.heads().dim(3) == right.heads().dim(3) && &one.op() == &other.op() &&
           one.parameters == other.parameters &&
           std::equal(one.inputs().begin() + 1, one.inputs().end(), other.inputs().begin() + 1, other.inputs().end());
}

/// `earlier` is the one of the two rotations that runs first.
void merge(Graph& graph, const RotatedPart& left, const RotatedPart& right, Node& earlier) {
    const auto start_of = [&](size_t part) {
        int64_t start = 0;
        for (size_t index = 0; index < part; ++index) {
            start += left.split->outputs()[index]->facts.dim(left.split_axis()).value();
        }
        return start;
    };
    Builder builder(graph, earlier);
    Edge* heads =
        builder.add("Slice", {left.split->input(0), builder.integers({start_of(left.part)}),
                              builder.integers({start_of(right.part + 1)}), builder.integers({left.split_axis()})});
    if (left.has_columns) {
        const Integers sizes{0, 0, left.head_count() + right.head_count(), left.heads().dim(3).value()};
        heads = builder.add("Reshape", {heads, builder.integers(sizes)});
        heads = left.head_axis == 1 ? builder.transpose(heads, {kHeadsBeforeTokens.begin(), kHeadsBeforeTokens.end()})
                                    : heads;
    }
    std::vector<Edge*> inputs = earlier.inputs();
    inputs[0] = heads;
    Edge* rotated = builder.add_like(earlier, inputs).output();
    Edge* counts = builder.integers({left.head_count(), right.head_count()});
    const std::vector<Edge*> parts =
        builder.add_node("Split", {rotated, counts}, AlongAxis(left.head_axis), 2).outputs();
    replace_node(graph, *left.rotation, {parts[0]});
    replace_node(graph, *right.rotation, {parts[1]});
}

}  // namespace

void merge_rotations(Graph& graph, const Target& target, Tally& tally) {
    if (!target.wants_merged_products()) {
        return;
    }
    int& merged = tally["merged_rotations"];
    std::optional<RotatedPart> last;
    for (Node* node : graph.snapshot()) {
        // An output of the graph would have to be copied out of the merged result.
        const bool is_candidate = !node->is_erased() && !node->outputs().empty() && !node->output()->is_graph_output();
        const std::optional<RotatedPart> found = is_candidate ? rotated_part(*node) : std::nullopt;
        if (found && last && (can_merge(*last, *found) || can_merge(*found, *last))) {
            const bool is_in_order = last->part < found->part;
            merge(graph, is_in_order ? *last : *found, is_in_order ? *found : *last, *last->rotation);
            last.reset();
            ++merged;
        } else if (found) {
            last = found;
        }
    }
}

}  // namespace sardonyx
