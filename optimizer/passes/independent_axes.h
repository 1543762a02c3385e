#pragma once

#include <optional>
#include <vector>

#include "graph/builder.h"

// Most nodes of a transformer compute each token's row from that token's alone. So rows can be picked, or left out,
// before such a node as well as after it.

namespace sardonyx {

/// For each input of a node, the axis that runs along with one of the output. Nothing for an input that serves every
/// position whole, as weights do.
using InputAxes = std::vector<std::optional<size_t>>;

/// Which sizes count as those of one axis.
enum class SizeMatch : std::uint8_t {
    kEqual,
    kOrBroadcast,  ///< They may also differ in a run where the input's is one.
};

/// Nothing unless each position along `axis` of the outputs comes from that position of the inputs alone.
std::optional<InputAxes> independent_axes(const Node& node, size_t axis, SizeMatch match);

/// Adds such a node again, for inputs that have other sizes up to that axis.
std::vector<Edge*> add_for_other_rows(const Node& node, size_t axis, std::vector<Edge*> inputs, Builder& builder);

/// A Slice or a Gather that picks positions along one axis, with bounds or indices that are known before any node runs.
struct Selection {
    const Node* node;
    size_t axis;

    static std::optional<Selection> of(const Node& node);

    /// If it picks one constant position. A negative one counts from the end.
    [[nodiscard]] std::optional<int64_t> position() const;
};

}  // namespace sardonyx
