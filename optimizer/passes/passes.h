#pragma once

#include "optimizer/optimizer.h"

// A pass that returns a bool says whether it changed the graph.

namespace sardonyx {

bool remove_dead_code(Graph& graph);
bool fold_constants(Graph& graph, const Evaluator& evaluate);
bool shorten_shape_chains(Graph& graph);
bool remove_identities(Graph& graph);
bool merge_common_subexpressions(Graph& graph);
bool fold_scales_into_weights(Graph& graph);

bool convert_to_working_types(Graph& graph, const Target& target);

void fuse_gelu(Graph& graph, const Target& target);
void fuse_activations(Graph& graph, const Target& target);
void fuse_normalizations(Graph& graph, const Target& target);
void fuse_attention(Graph& graph, const Target& target);
void fuse_epilogues(Graph& graph, const Target& target);
void propagate_layouts(Graph& graph, const Target& target);

}  // namespace sardonyx
