#include "optimizer/rewrite.h"

#include <algorithm>
#include <span>
#include <unordered_map>

#include "core/fail.h"

namespace sardonyx {
namespace {

bool may_be_same(const Facts& left, const Facts& right) {
    return left.type == right.type && (!left.shape || !right.shape || may_be_equal(*left.shape, *right.shape));
}

void replace_edge(Graph& graph, const Node& root, Edge* old, Edge* replacement) {
    if (!may_be_same(old->facts, replacement->facts)) {
        fail(ErrorCode::kInternal, "a rewrite of {} turned {} into {}", root.origin, to_string(old->facts),
             to_string(replacement->facts));
    }
    graph.replace_uses(old, replacement);
}

/// With `explains`, it also says why the driver refuses a match that the rule would take.
Verdict judge(const Rule& rule, const Match& match, bool explains) {
    const bool is_safe = rule.allows_shared_values || match.is_self_contained(rule.provides);
    if (!is_safe && !explains) {
        return false;
    }
    const Verdict verdict = rule.condition ? rule.condition(match) : Verdict(true);
    return is_safe || !verdict.is_accepted ? verdict : refusal("a value inside the match is needed outside it");
}

/// Puts the nodes that the rule makes on the work list.
void apply(Graph& graph, const Rule& rule, const Match& match, std::vector<Node*>& work) {
    Node& root = match.root();
    Builder builder(graph, root);
    const std::vector<Edge*> edges = rule.replace(match, builder).edges;
    if (edges.size() != root.outputs().size() + rule.provides.size()) {
        fail(ErrorCode::kInternal, "a rewrite of {} gave {} values", root.origin, edges.size());
    }
    for (size_t index = 0; index < root.outputs().size(); ++index) {
        replace_edge(graph, root, root.outputs()[index], edges[index]);
    }
    graph.erase_if_dead(root);
    // Now that the match has gone, only the graph's outputs can be left to read these.
    for (size_t index = 0; index < rule.provides.size(); ++index) {
        if (Edge* provided = match[rule.provides[index]]; provided->is_graph_output()) {
            replace_node(graph, *provided->producer(), {edges[rule.root_outputs + index]});
        }
    }
    work.insert(work.end(), builder.added_nodes().rbegin(), builder.added_nodes().rend());
}

/// Applies the first rule that takes the node, and returns whether there is one.
bool try_rules(Graph& graph, Node& node, std::span<const NamedRule* const> rules, std::vector<Node*>& work,
               Tally& tally) {
    std::vector<std::string> refusals;
    for (const NamedRule* named : rules) {
        Match match(node);
        std::string_view reason;
        const auto acceptable = [&] {
            const Verdict verdict = judge(named->rule, match, tally.refusals.has_value());
            reason = reason.empty() ? verdict.reason : reason;
            return verdict.is_accepted;
        };
        if (node.outputs().size() == named->rule.root_outputs && named->rule.pattern.find(match, acceptable)) {
            apply(graph, named->rule, match, work);
            ++tally[named->name];
            return true;
        }
        if (tally.refusals && !reason.empty()) {
            refusals.push_back(fmt::format("the rule {} refused {}: {}", named->name, node.origin, reason));
        }
    }
    if (tally.refusals) {
        tally.refusals->insert(refusals.begin(), refusals.end());
    }
    return false;
}

/// The rules that may apply to each operator. In a large graph, most nodes are then passed over unread.
class RulesByOperator {
public:
    RulesByOperator(const Graph& graph, const std::vector<NamedRule>& rules) : graph_(graph), rules_(rules) {}

    const std::vector<const NamedRule*>& operator[](const Operator& op) {
        // A rewrite may have added the operator that another rule lacked.
        if (operator_count_ != graph_.operators().size()) {
            operator_count_ = graph_.operators().size();
            known_.clear();
        }
        const auto [entry, is_new] = known_.try_emplace(&op);
        for (size_t index = 0; is_new && index < rules_.size(); ++index) {
            const Pattern& pattern = rules_[index].rule.pattern;
            if (pattern.may_start_at(op) && pattern.may_occur_among(graph_.operators())) {
                entry->second.push_back(&rules_[index]);
            }
        }
        return entry->second;
    }

private:
    const Graph& graph_;
    const std::vector<NamedRule>& rules_;
    size_t operator_count_ = 0;
    std::unordered_map<const Operator*, std::vector<const NamedRule*>> known_;
};

}  // namespace

void replace_node(Graph& graph, Node& node, const std::vector<Edge*>& replacements) {
    for (size_t index = 0; index < replacements.size(); ++index) {
        replace_edge(graph, node, node.outputs()[index], replacements[index]);
    }
    graph.erase_if_dead(node);
}

bool rewrite(Graph& graph, const std::vector<NamedRule>& rules, Tally& tally) {
    for (const NamedRule& named : rules) {
        tally.counts.try_emplace(named.name);
    }
    RulesByOperator rules_for(graph, rules);
    if (std::ranges::all_of(graph.operators(), [&](const Operator* op) { return rules_for[*op].empty(); })) {
        return false;
    }
    // The next node is at the back. A rewritten node's readers come later, so they see the result.
    std::vector<Node*> work = graph.snapshot();
    std::ranges::reverse(work);
    bool changed = false;
    while (!work.empty()) {
        Node& node = *work.back();
        work.pop_back();
        const std::vector<const NamedRule*>& candidates = rules_for[node.op()];
        if (!candidates.empty() && !node.is_erased() && !std::ranges::all_of(node.outputs(), &Edge::is_dead)) {
            changed |= try_rules(graph, node, candidates, work, tally);
        }
    }
    return changed;
}

}  // namespace sardonyx
