#pragma once

#include "optimizer/folding_budget.h"
#include "optimizer/optimizer.h"

// A pass that returns a bool says whether it changed the graph.

namespace sardonyx {

/// What the rounds of constant folding share, in a graph and its subgraphs.
struct Folding {
    Evaluator evaluate;
    FoldingBudget budget;
};

inline bool has_one_element(const Edge* edge) {
    return edge->facts.shape && product(*edge->facts.shape) == 1;
}

bool remove_dead_code(Graph& graph, Tally& tally);
bool fold_constants(Graph& graph, Folding& folding, Tally& tally);

/// The same, and also for the dequantising and widening of weights, which `fold_constants` leaves for the fusions to
/// find.
bool fold_constants_and_weights(Graph& graph, Folding& folding, Tally& tally);

bool unify_equal_sizes(Graph& graph, Tally& tally);
bool shorten_shape_chains(Graph& graph, Tally& tally);
bool remove_identities(Graph& graph, Tally& tally);
bool merge_common_subexpressions(Graph& graph, Tally& tally);
bool fold_padding_into_convolutions(Graph& graph, Tally& tally);
bool fold_scales_into_weights(Graph& graph, Tally& tally);

/// Replaces a node with one whose data has another type, between casts. Returns the edges that stand for its outputs.
std::vector<Edge*> compute_in(ElementType type, Graph& graph, Node& node);

/// Turns the attention operators into plain ones, if the target would rather have those.
bool spell_out_refused_attention(Graph& graph, const Target& target);

/// Returns the results of the nodes that it has changed, in the types that they had.
std::vector<Edge*> convert_to_working_types(Graph& graph, const Target& target);

/// Takes what `convert_to_working_types` returned.
void widen_float16(Graph& graph, const Target& target, const std::vector<Edge*>& converted);

/// Whether this is a Cast of float16 weights that `fuse_half_weights` would take.
bool widens_weights(const Node& node);

void fuse_integer_products(Graph& graph, const Target& target, Tally& tally);
void fuse_quantized_weights(Graph& graph, const Target& target, Tally& tally);
void fuse_gelu(Graph& graph, const Target& target, Tally& tally);
void fuse_activations(Graph& graph, const Target& target, Tally& tally);
void fuse_normalizations(Graph& graph, const Target& target, Tally& tally);
void fuse_rotary_embedding(Graph& graph, const Target& target, Tally& tally);
void fuse_attention(Graph& graph, const Target& target, Tally& tally);
void fuse_caches(Graph& graph, const Target& target, Tally& tally);
void move_selections_up(Graph& graph, const Target& target, Tally& tally);

/// With `zeroes_padding`, also where a result has a row for each token. Those of the padding are then zeros.
void remove_padding(Graph& graph, bool zeroes_padding, Tally& tally);

void narrow_products(Graph& graph, const Target& target, Tally& tally);
void fuse_siblings(Graph& graph, const Target& target, Tally& tally);
void merge_rotations(Graph& graph, const Target& target, Tally& tally);
void sink_transposes(Graph& graph, const Target& target, Tally& tally);

/// The first step of `fuse_epilogues`, for the passes that must see a product with its bias and nothing more.
void fuse_biases(Graph& graph, const Target& target, Tally& tally);

void fuse_epilogues(Graph& graph, const Target& target, Tally& tally);
void fuse_depthwise_blocks(Graph& graph, const Target& target, Tally& tally);
void route_channels(Graph& graph, const Target& target, Tally& tally);
void fuse_prologues(Graph& graph, const Target& target, Tally& tally);
void fuse_requantizations(Graph& graph, const Target& target, Tally& tally);
void fuse_chains(Graph& graph, const Target& target, Tally& tally);
void fuse_residuals(Graph& graph, const Target& target, Tally& tally);
void fuse_half_weights(Graph& graph, const Target& target, Tally& tally);

void propagate_layouts(Graph& graph, const FixedLayout& fixed_layout);

}  // namespace sardonyx
