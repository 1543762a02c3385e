// Joins the 1x1 convolution that widens an inverted residual block to the depthwise one that reads it.

#include <algorithm>

#include "graph/ops/products/conv.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

bool is_convolution(const Node* node) {
    return node != nullptr && !node->provider && node->is("Conv");
}

/// The shape function has checked the weights and the bias only if it has given a shape.
bool has_fixed_filters(const Node& conv) {
    return product_form(conv).weights == WeightFormat::kPlain && conv.input(1)->is_constant() &&
           conv.output()->facts.rank() == 4 && conv.input(kEpilogueInput) == nullptr;
}

bool lists_only(const Integers& list, int64_t value) {
    return std::ranges::all_of(list, [&](int64_t entry) { return entry == value; });
}

bool is_expansion(const Node& conv) {
    const ConvParameters& parameters = conv_parameters(conv);
    const Facts& filters = conv.input(1)->facts;
    return filters.dim(2) == 1 && filters.dim(3) == 1 && filters.dim(1).value() > 0 &&
           filters.dim(0).value() > filters.dim(1).value() && parameters.groups == 1 &&
           lists_only(parameters.window.strides, 1) && lists_only(parameters.window.pads, 0);
}

bool follows_expansion(const Match& match) {
    const Node& depthwise = match.root();
    const Edge* wide = depthwise.input(0);
    const Node* expansion = wide->producer();
    const Facts& filters = depthwise.input(1)->facts;
    return is_convolution(expansion) && wide->uses().size() == 1 && !wide->is_graph_output() &&
           has_fixed_filters(*expansion) && has_fixed_filters(depthwise) && is_expansion(*expansion) &&
           filters.dim(1) == 1 && filters.dim(0) == conv_parameters(depthwise).groups;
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
