#pragma once

#include <functional>
#include <vector>

#include "graph/builder.h"
#include "optimizer/pattern.h"
#include "optimizer/tally.h"

namespace sardonyx {

/// What a rule's condition makes of a match.
struct Verdict {
    Verdict(bool holds) : is_accepted(holds) {}  // NOLINT(*-explicit-*)

    bool is_accepted;
    std::string_view reason;  ///< For the verbose log. A refusal without one is not worth telling.
};

inline Verdict refusal(std::string_view reason) {
    Verdict verdict(false);
    verdict.reason = reason;
    return verdict;
}

/// An edge for each output of the root, and then for each value that the rule provides.
struct Replacement {
    Replacement(Edge* output) : edges{output} {}              // NOLINT(*-explicit-*)
    Replacement(const Node& node) : edges(node.outputs()) {}  // NOLINT(*-explicit-*)

    std::vector<Edge*> edges;
};

/// A pattern, a condition and a replacement.
struct Rule {
    Pattern pattern;

    /// Without one, every match is rewritten.
    std::function<Verdict(const Match&)> condition;

    /// Builds what the root's readers will read instead.
    std::function<Replacement(const Match&, Builder&)> replace;

    /// A match whose inner values have other readers is refused, because they would be computed twice. A rule that
    /// only looks through views may allow it.
    bool allows_shared_values = false;

    /// Only a node with just so many can be the root.
    size_t root_outputs = 1;

    /// The names of inner values that the replacement computes too. These may be outputs of the graph.
    std::vector<std::string_view> provides;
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
