// Replaces arithmetic on shapes with the constants that it stands for.

#include <algorithm>

#include "graph/inference.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

/// The computed sizes of a Reshape in its own notation, where 0 copies a size and -1 stands for what is left.
std::optional<Integers> constant_sizes(const Node& reshape) {
    const std::optional<Dims>& input = reshape.input(0)->facts.shape;
    const std::optional<Dims>& target = reshape.input(1)->facts.elements;
    if (!input || !target) {
        return std::nullopt;
    }
    Integers sizes;
    bool adds_free_size = false;
    for (const Dim& size : *target) {
        const size_t axis = sizes.size();
        if (size == 0 && reshape.parameters.as<ReshapeParameters>().allows_zero) {
            return std::nullopt;
        }
        if (size.is_constant()) {
            sizes.push_back(size.value());
        } else if (axis < input->size() && size == (*input)[axis]) {
            sizes.push_back(0);
        } else {
            sizes.push_back(-1);
            adds_free_size = true;
        }
    }
    // What is left is undefined once a copied size turns out to be zero, and must not hide a size that does not fit.
    const bool is_safe =
        std::ranges::count(sizes, -1) == 1 && std::ranges::count(sizes, 0) == 0 && product(*input) == product(*target);
    return !adds_free_size || is_safe ? std::optional(sizes) : std::nullopt;
}

/// Exporters let -1 in the sizes of an Expand stand for 1, by a Where. This is its other choice, if no size can be -1.
Edge* sizes_without_placeholder(const Node& node) {
    const Facts& chosen = node.output()->facts;
    Edge* sizes = node.is("Where") && chosen.elements && chosen.shape ? node.input(2) : nullptr;
    return sizes != nullptr && sizes->facts.shape == chosen.shape && sizes->facts.elements == chosen.elements ? sizes
                                                                                                              : nullptr;
}

}  // namespace

bool shorten_shape_chains(Graph& graph, Tally& tally) {
    int& known_elements = tally["known_sizes"];
    int& known_targets = tally["known_reshape"];
    int& known_choices = tally["known_choice"];
    const int before = known_elements + known_targets + known_choices;
    for (Node* node : graph.snapshot()) {
        refine_shapes(graph, *node);
        Builder builder(graph, *node);
        if (const std::optional<Tensor> elements = node->output()->facts.tensor_from_elements()) {
            replace_node(graph, *node, {builder.constant(*elements)});
            ++known_elements;
        } else if (const std::optional<Integers> sizes = node->is("Reshape") ? constant_sizes(*node) : std::nullopt) {
            replace_node(graph, *node, {builder.add("Reshape", {node->input(0), builder.integers(*sizes)})});
            ++known_targets;
        } else if (Edge* chosen = sizes_without_placeholder(*node)) {
            replace_node(graph, *node, {chosen});
            ++known_choices;
        }
    }
    return known_elements + known_targets + known_choices > before;
}

}  // namespace sardonyx
