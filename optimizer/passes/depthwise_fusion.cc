// Joins the 1x1 convolution that widens an inverted residual block to the depthwise one that reads it.

#include <algorithm>

#include "graph/ops/math/epilogue.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

constexpr std::string_view kFused = "ExpandedDepthwiseConv";

bool is_convolution(const Node* node) {
    return node != nullptr && !node->provider && (node->is("Conv") || node->is("FusedConv"));
}

/// The shape function has checked the weights and the bias only if it has given a shape.
bool has_fixed_filters(const Node& conv) {
    return conv.input(1)->is_constant() && conv.output()->facts.rank() == 4 && conv.input(kResidualInput) == nullptr;
}

bool lists_only(const Node& conv, std::string_view name, int64_t value) {
    return !conv.attributes.has(name) ||
           std::ranges::all_of(conv.attributes.integers(name), [&](int64_t entry) { return entry == value; });
}

bool is_expansion(const Node& conv) {
    const Facts& filters = conv.input(1)->facts;
    return filters.dim(2) == 1 && filters.dim(3) == 1 && filters.dim(1).value() > 0 &&
           filters.dim(0).value() > filters.dim(1).value() && conv.attributes.integer("group", 1) == 1 &&
           lists_only(conv, "strides", 1) && lists_only(conv, "pads", 0);
}

bool follows_expansion(const Match& match) {
    const Node& depthwise = match.root();
    const Edge* wide = depthwise.input(0);
    const Node* expansion = wide->producer();
    const Facts& filters = depthwise.input(1)->facts;
    return is_convolution(expansion) && wide->uses().size() == 1 && !wide->is_graph_output() &&
           has_fixed_filters(*expansion) && has_fixed_filters(depthwise) && is_expansion(*expansion) &&
           filters.dim(1) == 1 && filters.dim(0) == depthwise.attributes.integer("group", 1);
}

Edge* joined(const Match& match, Builder& builder) {
    const Node& depthwise = match.root();
    const Node& expansion = *depthwise.input(0)->producer();
    Attributes attributes = depthwise.attributes;
    for (const auto& [name, value] : expansion.attributes.entries()) {
        if (expansion.op().internal && name.starts_with(kActivationAttribute)) {
            attributes.set(std::string(kExpansionPrefix) + name, value);
        }
    }
    return builder.add(kFused,
                       {expansion.input(0), depthwise.input(1), depthwise.input(kBiasInput), expansion.input(1),
                        expansion.input(kBiasInput)},
                       attributes);
}

}  // namespace

void fuse_depthwise_blocks(Graph& graph, const Target& target, Tally& tally) {
    const Rule rule{either({op("Conv"), op("FusedConv")}), follows_expansion, joined};
    rewrite(graph, {{"expanded_depthwise", fusion(target, kFused, rule)}}, tally);
}

}  // namespace sardonyx
