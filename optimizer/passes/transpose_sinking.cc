// PyTorch's MultiheadAttention puts the tokens before the batch, and then projects them. The rows of that view have no
// one stride, so the product would copy them. It does not care for their order, and attention reads any strides.
//
//     Reshape(Transpose(x) W + b)    ->    Reshape(Transpose(x W + b))

#include <algorithm>

#include "graph/ops/products/product_form.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/product_edits.h"

namespace sardonyx {
namespace {

/// Whether all its readers only cut the last axis up, and so are views whatever the order of the rows.
bool is_only_cut_into_heads(const Edge& edge) {
    const size_t row_axes = edge.facts.shape->size() - 1;
    const auto keeps_rows = [&](const Edge* result) {
        const std::optional<Dims>& shape = result->facts.shape;
        return shape && shape->size() > row_axes && shape->slice(0, row_axes) == edge.facts.shape->slice(0, row_axes);
    };
    return !edge.is_graph_output() && std::ranges::all_of(edge.uses(), [&](const Use& use) {
        const Node& reader = *use.node;
        if (reader.is("Split")) {
            return std::ranges::all_of(
                reader.outputs(), [&](const Edge* part) { return keeps_rows(part) && is_only_cut_into_heads(*part); });
        }
        return reader.op().reads_only_shape || (reader.is("Reshape") && keeps_rows(reader.output()));
    });
}

bool reads_reordered_rows(const Match& match) {
    const Node& product = match.root();
    const Node* transpose = product.input(0)->producer();
    const std::optional<size_t> rank = product.input(0)->facts.rank();
    if (transpose == nullptr || !transpose->is("Transpose") || rank.value_or(0) < 3 || !product.output()->facts.shape) {
        return false;
    }
    const ProductForm& form = product_form(product);
    const bool treats_rows_alike = !form.multiplies_codes() && product.input(kEpilogueInput) == nullptr &&
                                   (form.has_blocks() || product.input(kWeightsInput)->facts.rank() == 2);
    return treats_rows_alike && permutation_of(*transpose, *rank).back() + 1 == static_cast<int64_t>(*rank) &&
           is_only_cut_into_heads(*product.output());
}

Edge* transposed_afterwards(const Match& match, Builder& builder) {
    const Node& transpose = *match.root().input(0)->producer();
    Edge* product = builder.add_like(match.root(), inputs_with(match.root(), 0, transpose.input(0))).output();
    return builder.add_like(transpose, {product}).output();
}

}  // namespace

void sink_transposes(Graph& graph, const Target& target, Tally& tally) {
    if (target.wants_merged_products()) {
        const Rule rule{any_variant_of("MatMul"), reads_reordered_rows, transposed_afterwards};
        rewrite(graph, {{"transposed_rows", fusion(target, "MatMul", rule)}}, tally);
    }
}

}  // namespace sardonyx
