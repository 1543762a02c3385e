#pragma once

#include <functional>
#include <vector>

#include "graph/builder.h"
#include "optimizer/pattern.h"
#include "optimizer/tally.h"

namespace sardonyx {

/// A pattern, a condition and a replacement.
struct Rule {
    Pattern pattern;

    /// Without one, every match is rewritten.
    std::function<bool(const Match&)> condition;

    /// Builds what the root's readers will read instead.
    std::function<Edge*(const Match&, Builder&)> replace;

    /// A match whose inner values have other readers is refused, because they would be computed twice. A rule that
    /// only looks through views may allow it.
    bool allows_shared_values = false;
};

struct NamedRule {
    std::string_view name;
    Rule rule;
};

/// Applies rules in running order, and again to the nodes that they make. Returns whether any applied.
bool rewrite(Graph& graph, const std::vector<NamedRule>& rules, Tally& tally);

/// Replaces a node's outputs, after a check that type and shape agree, and erases what is no longer needed.
void replace_node(Graph& graph, Node& node, const std::vector<Edge*>& replacements);

}  // namespace sardonyx
