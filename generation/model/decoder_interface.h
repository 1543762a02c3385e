#pragma once

#include <vector>

#include "generation/model/model_folder.h"
#include "graph/model.h"

namespace sardonyx::generation {

/// An input that takes what an output gave in the step before.
struct CachePair {
    const Edge* past;
    const Edge* present;
    std::string name;

    /// For one text, before its first token.
    Shape empty_shape;

    /// Whether it is [batch, heads, tokens, size], and the present is the past with the fresh tokens behind it.
    bool grows;

    /// Whether several texts can be stacked along its first axis.
    bool stacks;

    /// The node that adds the fresh tokens, which are its second input. Null unless it grows or slides.
    const Node* update;
};

/// What the inputs and outputs of a decoder's graph are for. An input that it lacks is null.
struct DecoderInterface {
    /// Throws if the model is no decoder, or has an input that a generator cannot fill.
    DecoderInterface(const Model& model, const ModelFolder& folder);

    const Edge* tokens = nullptr;
    const Edge* mask = nullptr;
    std::vector<const Edge*> positions;
    const Edge* logits = nullptr;
    std::vector<CachePair> pairs;
};

/// Gives the inputs that only choose a form of the graph the values that a generator needs. Returns whether that took
/// the branch of a merged decoder that has a past, which may have been traced for single tokens.
bool fix_switches(Model& model);

}  // namespace sardonyx::generation
