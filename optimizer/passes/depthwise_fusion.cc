// Joins the 1x1 convolution that widens an inverted residual block to the depthwise one that reads it.

#include <algorithm>

#include "graph/ops/products/conv.h"
#include "optimizer/passes/convolution_forms.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

bool is_expansion(const Node& node) {
    const Edge* weights = node.input(kWeightsInput);
    return is_pointwise_with_fixed_filters(node) && node.input(kEpilogueInput) == nullptr &&
           weights->facts.dim(0) > weights->facts.dim(1);
}

bool follows_expansion(const Match& match) {
    const Node& depthwise = match.root();
    const Edge* wide = depthwise.input(0);
    const Facts& filters = depthwise.input(1)->facts;
    return wide->producer() != nullptr && wide->uses().size() == 1 && !wide->is_graph_output() &&
           is_expansion(*wide->producer()) && has_fixed_filters(depthwise) &&
           depthwise.input(kEpilogueInput) == nullptr && filters.dim(1) == 1 &&
           filters.dim(0) == conv_parameters(depthwise).groups;
}

Edge* joined(const Match& match, Builder& builder) {
    const Node& depthwise = match.root();
    const Node& expansion = *depthwise.input(0)->producer();
    return builder.add(kExpandedDepthwiseOperator,
                       {expansion.input(0), depthwise.input(1), depthwise.input(kBiasInput), expansion.input(1),
                        expansion.input(kBiasInput)},
                       ExpandedDepthwiseParameters{product_form(expansion).epilogue, conv_parameters(depthwise)});
}

}  // namespace

void fuse_depthwise_blocks(Graph& graph, const Target& target, Tally& tally) {
    const Rule rule{any_variant_of("Conv"), follows_expansion, joined};
    rewrite(graph, {{"expanded_depthwise", fusion(target, kExpandedDepthwiseOperator, rule)}}, tally);
}

}  // namespace sardonyx
