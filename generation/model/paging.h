#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "generation/model/trial_step.h"
#include "kernels/common/paged_attention.h"

// Finds out whether a decoder's attention can move to pages. That takes three things. Each attention reads a past and
// its fresh tokens. It sees all earlier keys or a window of them, and adds nothing to their scores. And whatever else
// the graph takes from the length of its past is just the positions of the tokens.

namespace sardonyx::generation {

/// A prompt, and one token at the end of the context.
struct Trials {
    TrialStep prompt;
    TrialStep last_token;
};

struct PagedLayer {
    const Edge* fresh_keys;
    const Edge* fresh_values;
    PageLayout layout;
    PagedAttentionParameters parameters;
};

struct Paging {
    std::unordered_map<const Node*, PagedLayer> layers;

    /// Edges that list the positions, with the shape that they have for one text. It is -1 along the tokens.
    std::unordered_map<const Edge*, Integers> position_lists;

    /// Nodes of RotatePairs that turn by the positions.
    std::vector<const Node*> rotations;

    /// Why the model cannot be paged. Empty if it can.
    std::string obstacle;

    /// The inputs that a node still reads, with null for the others.
    [[nodiscard]] std::vector<const Edge*> inputs_of(const Node& node) const;
};

/// A condition that holds once the text is longer than `length`. Phi-3 changes its rotary tables so.
struct LengthSwitch {
    const Edge* condition;
    int64_t length;
};

std::optional<LengthSwitch> find_length_switch(const Graph& graph, Trials& trials);

/// With `may_lack_causality`, a prompt's tokens may see later ones, as in a graph that was traced for single tokens.
Paging find_paging(const Graph& graph, const DecoderInterface& interface,
                   const std::optional<LengthSwitch>& length_switch, bool may_lack_causality, Trials& trials);

}  // namespace sardonyx::generation
