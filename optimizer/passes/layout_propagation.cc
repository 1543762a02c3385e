// Tags each edge with the order in which it is best written, so that a plan needs copies only at the borders of a
// region of convolutions, and none around a Transpose. Tags are advice: any tagging gives the same results.

#include <algorithm>

#include "graph/edge_layout.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

Layout inherited_layout(const Node& node, size_t rank) {
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        const Edge* input = node.input(index);
        if (input != nullptr && input->facts.rank() == rank && !input->layout.is_row_major()) {
            return input->layout;
        }
    }
    return {};
}

/// The one node that reads the elements of an edge, or null.
const Node* only_reader(const Edge& edge) {
    const auto reads_elements = [](const Use& use) { return !use.node->op().reads_only_shape; };
    if (edge.is_graph_output() || std::ranges::count_if(edge.uses(), reads_elements) != 1) {
        return nullptr;
    }
    return std::ranges::find_if(edge.uses(), reads_elements)->node;
}

/// If the only reader is a Transpose that moves whole rows and is then reshaped, the layout that makes both free.
Layout layout_for_reader(const Edge& edge, size_t rank) {
    const Node* reader = only_reader(edge);
    if (reader != nullptr && reader->is("Reshape") && reader->output()->facts.rank() == rank) {
        // Exporters put one here that changes nothing, though the symbols cannot prove it.
        reader = only_reader(*reader->output());
    }
    const auto reshapes = [](const Use& use) { return use.node->is("Reshape"); };
    if (reader == nullptr || !reader->is("Transpose") || reader->output()->facts.rank() != rank ||
        std::ranges::none_of(reader->output()->uses(), reshapes)) {
        return {};
    }
    const Shape permutation = permutation_of(*reader, rank);
    return rank > 0 && permutation.back() + 1 == static_cast<int64_t>(rank) ? Layout(permutation) : Layout();
}

/// Whether a Reshape of a channels-last image only joins or splits the axes of its pixels, as between a convolution and
/// an attention. It is then a view, and channels-last still.
bool regroups_pixels(const Node& reshape) {
    const Edge& input = *reshape.input(0);
    const Dim channels = input.facts.dim(1);
    return is_channels_last(input) && channels.is_constant() && reshape.output()->facts.dim(1) == channels;
}

Layout choose_layout(const Node& node, const Edge& output, size_t rank, const FixedLayout& fixed_layout) {
    if (node.is("Transpose")) {
        return node.input(0)->layout.transposed(permutation_of(node, rank));
    }
    if (node.is("Reshape") && rank > 2 && regroups_pixels(node)) {
        return Layout::channels_last(rank);
    }
    if ((node.is("Concat") || node.is("Resize")) && output.is_graph_output()) {
        return {};  // It would otherwise follow an input, such as a cache's new tokens, and then be copied whole.
    }
    const Layout inherited = node.op().keeps_axes ? inherited_layout(node, rank) : Layout();
    if (node.op().view != nullptr) {
        return inherited;
    }
    if (const std::optional<Layout> fixed = fixed_layout(node, rank)) {
        return *fixed;
    }
    return inherited.is_row_major() ? layout_for_reader(output, rank) : inherited;
}

}  // namespace

void propagate_layouts(Graph& graph, const FixedLayout& fixed_layout) {
    for (const Node& node : graph.nodes()) {
        for (Edge* output : node.outputs()) {
            if (const std::optional<size_t> rank = output->facts.rank()) {
                output->layout = choose_layout(node, *output, *rank, fixed_layout);
            }
        }
    }
}

}  // namespace sardonyx
