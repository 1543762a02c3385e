// PyTorch's MultiheadAttention puts the tokens before the batch, projects them, and cuts the result into heads. A
// product must copy rows that are not evenly spaced, and attention reads any strides, so the Transpose goes second.
//
//     Transpose -> MatMul -> Reshape      =>      MatMul -> Transpose -> Reshape

#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/product_edits.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

bool projects_swapped_rows(const Match& match) {
    const Node& product = match.node("product");
    const Node* transpose = product.input(0)->producer();
    if (transpose == nullptr || !transpose->is("Transpose") || transpose->provider ||
        transpose->output()->facts.rank() != 3 || permutation_of(*transpose, 3) != Shape{1, 0, 2}) {
        return false;
    }
    const ProductForm& form = product_form(product);
    const bool treats_rows_alike =
        form.epilogue.empty() && (form.has_blocks() || (form.weights == WeightFormat::kPlain &&
                                                        product.input(kWeightsInput)->facts.rank() == 2));
    // Then the Reshape stays a view.
    const Facts& rows = product.output()->facts;
    const Facts& heads = match.root().output()->facts;
    return treats_rows_alike && heads.dim(0) == rows.dim(0) && heads.dim(1) == rows.dim(1);
}

Edge* with_product_first(const Match& match, Builder& builder) {
    const Node& product = match.node("product");
    const Node& transpose = *product.input(0)->producer();
    Edge* rows = builder.add_like(product, inputs_with(product, 0, transpose.input(0))).output();
    return builder.add_like(match.root(), {builder.add_like(transpose, {rows}).output(), match["sizes"]}).output();
}

}  // namespace

void order_projections(Graph& graph, const Target& target, Tally& tally) {
    if (target.wants_merged_products()) {
        const Pattern heads = op("Reshape", {any_variant_of("MatMul").as("product"), any("sizes")});
        rewrite(graph, {{"swapped_projection", {heads, projects_swapped_rows, with_product_first}}}, tally);
    }
}

}  // namespace sardonyx
