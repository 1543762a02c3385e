#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "graph/onnx/format/attributes.h"

namespace sardonyx {

/// A node of the default domain, in the terms of one opset.
struct StandardNode {
    std::string op;
    std::vector<const Edge*> inputs;
    const Edge* output = nullptr;
    Attributes attributes;
};

/// A node of the file whose only output a rewrite has replaced.
struct ReplacedNode {
    std::string_view op;
    int64_t opset = 0;  ///< Of the default domain.
    const Edge* first_input = nullptr;
    const Edge* replacement = nullptr;
};

/// Whether a saved node may read an edge. It may not read one from the middle of a spelled-out operator.
using IsReadable = std::function<bool(const Edge*)>;

/// The nodes that compute the replacement, in running order. None if the opset cannot express it from readable edges:
/// the file's own node gives the same value, so a rewrite that is not known here only goes unsaved.
std::vector<StandardNode> spell_replacement(const ReplacedNode& replaced, const IsReadable& is_readable);

}  // namespace sardonyx
