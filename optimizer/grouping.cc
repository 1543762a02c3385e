#include "optimizer/grouping.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "core/fail.h"

namespace sardonyx {
namespace {

using Nodes = std::vector<Node*>;

std::vector<Facts> group_types(const Node& group) {
    std::vector<Facts> types;
    for (const Edge* output : body_of(group).outputs()) {
        types.push_back(output->facts.without_symbols());
    }
    return types;
}

const Operator& group_operator() {
    static const Operator kGroup{.name = kGroupOperator,
                                 .inputs = {optional(kAnyTensor)},
                                 .output_types = group_types,
                                 .max_outputs = kAnyNumber,
                                 .variadic = true,
                                 .eager = true,
                                 .internal = true};
    return kGroup;
}

class DisjointSets {
public:
    explicit DisjointSets(size_t count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }

    size_t find(size_t item) {
        while (parents_[item] != item) {
            item = parents_[item] = parents_[parents_[item]];
        }
        return item;
    }

    void join(size_t left, size_t right) { parents_[find(left)] = find(right); }

private:
    std::vector<size_t> parents_;
};

/// Splits the nodes into connected sets of members and single other nodes, in an order that can run.
///
/// A node's stage is the most borders between providers on any path to it. A path that leaves a set and returns would
/// end in a later stage, so joining neighbours of one stage can make no cycle.
std::vector<Nodes> partition(const Nodes& nodes, FunctionRef<bool(const Node&)> is_member) {
    std::unordered_map<const Node*, size_t> positions;
    std::vector<size_t> stages(nodes.size());
    DisjointSets sets(nodes.size());
    const auto owner = [&](const Node& node) { return is_member(node) ? node.provider : std::nullopt; };
    for (size_t index = 0; index < nodes.size(); ++index) {
        const Node& node = *nodes[index];
        positions.emplace(&node, index);
        std::vector<size_t> producers;
        for (const Edge* input : node.inputs()) {
            if (input != nullptr && input->producer() != nullptr) {
                producers.push_back(positions.at(input->producer()));
                const size_t borders = owner(*input->producer()) != owner(node) ? 1 : 0;
                stages[index] = std::max(stages[index], stages[producers.back()] + borders);
            }
        }
        for (const size_t producer : producers) {
            if (is_member(node) && stages[producer] == stages[index]) {
                sets.join(producer, index);
            }
        }
    }
    std::map<std::pair<size_t, size_t>, Nodes> by_stage;
    for (size_t index = 0; index < nodes.size(); ++index) {
        by_stage[{stages[index], sets.find(index)}].push_back(nodes[index]);
    }
    std::vector<Nodes> parts;
    std::ranges::move(by_stage | std::views::values, std::back_inserter(parts));
    return parts;
}

/// Views and arithmetic on sizes cost a plan nothing.
bool computes(const Node* node) {
    return node->op().view == nullptr && !node->output()->facts.elements && !node->op().reads_only_shape;
}

/// Appends a copy of a node that reads other edges.
Node& append_copy(Graph& graph, const Node& node, std::vector<Edge*> inputs) {
    Node& copy = graph.add_node(node.op(), std::move(inputs), node.outputs().size(), nullptr);
    copy.parameters = node.parameters;
    copy.origin = node.origin;
    copy.provider = node.provider;
    return copy;
}

/// Gives the outputs of `successor` the facts and the readers of `edges`.
void take_over(Graph& graph, Node& successor, const std::vector<Edge*>& edges) {
    for (size_t index = 0; index < edges.size(); ++index) {
        successor.outputs()[index]->facts = edges[index]->facts;
        graph.replace_uses(edges[index], successor.outputs()[index]);
    }
}

void move_to_end(Graph& graph, Node& node) {
    take_over(graph, append_copy(graph, node, node.inputs()), node.outputs());
    graph.erase_if_dead(node);
}

void merge_at_end(Graph& graph, const Nodes& members) {
    const auto body = std::make_shared<Graph>();
    std::vector<Edge*> inputs;
    std::vector<Edge*> outputs;
    std::unordered_map<const Edge*, Edge*> twins{{nullptr, nullptr}};
    const auto twin_of = [&](Edge* edge) {
        const auto [entry, is_new] = twins.try_emplace(edge);
        if (is_new && edge->is_constant()) {
            entry->second = body->add_constant(edge->constant());
        } else if (is_new) {
            entry->second = body->add_input(edge->name, edge->facts.without_symbols());
            inputs.push_back(edge);
        }
        return entry->second;
    };
    const std::unordered_set<const Node*> inside(members.begin(), members.end());
    const auto is_outside = [&](const Use& use) { return !inside.contains(use.node); };

    for (const Node* member : members) {
        std::vector<Edge*> operands(member->inputs().size());
        std::ranges::transform(member->inputs(), operands.begin(), twin_of);
        const Node& copy = append_copy(*body, *member, operands);
        for (size_t index = 0; index < member->outputs().size(); ++index) {
            Edge* edge = member->outputs()[index];
            Edge* twin = twins[edge] = copy.outputs()[index];
            twin->name = edge->name;
            twin->facts = edge->facts.without_symbols();
            // An unread edge counts, so that even a group of dead code has an output.
            if (edge->is_graph_output() || edge->is_dead() || std::ranges::any_of(edge->uses(), is_outside)) {
                body->add_output(twin);
                outputs.push_back(edge);
            }
        }
    }

    Node& group = graph.add_node(group_operator(), inputs, outputs.size(), nullptr);
    group.parameters = GroupParameters{body};
    group.origin = fmt::format("the group of {} from {}", members.size(), members.front()->origin);
    group.provider = members.front()->provider;
    take_over(graph, group, outputs);
    for (Node* member : members | std::views::reverse) {
        graph.erase_if_dead(*member);
    }
}

Inference infer_member(const Node& member, std::span<const Facts* const> inputs) {
    try {
        return {member, inputs};
    } catch (...) {
        rethrow_with_context(describe_call(member, inputs));
    }
}

}  // namespace

void form_groups(Graph& graph, FunctionRef<bool(const Node&)> is_member) {
    if (std::ranges::none_of(graph.nodes(), is_member)) {
        return;
    }
    for (const Nodes& part : partition(graph.snapshot(), is_member)) {
        const bool has_members = is_member(*part.front());
        if (has_members && std::ranges::any_of(part, computes)) {
            merge_at_end(graph, part);
            continue;
        }
        for (Node* node : part) {
            node->provider = has_members ? std::nullopt : node->provider;
            move_to_end(graph, *node);
        }
    }
}

void release_group_weights(const Node& group) {
    for (const Node& member : body_of(group).nodes()) {
        for (Edge* input : member.inputs()) {
            if (input != nullptr && input->is_constant()) {
                // What stays is copied, because it may lie in the model's file.
                const bool is_short = input->constant().element_count() <= 2 * kMaxRank;
                input->facts.constant = is_short ? std::optional(input->constant().clone()) : std::nullopt;
            }
        }
    }
}

Work estimate_group_work(const Node& group, std::span<const Value> inputs) {
    const Graph& body = body_of(group);
    std::unordered_map<const Edge*, Facts> known;
    for (size_t index = 0; index < inputs.size(); ++index) {
        known[body.inputs()[index]] = Facts::of(inputs[index].tensor());
    }
    Work total;
    for (const Node& member : body.nodes()) {
        std::vector<const Facts*> facts = input_facts(member);
        for (size_t index = 0; index < facts.size(); ++index) {
            if (const auto found = known.find(member.input(index)); found != known.end()) {
                facts[index] = &found->second;
            }
        }
        const Inference call = infer_member(member, facts);
        for (size_t index = 0; index < call.outputs().size(); ++index) {
            known[member.outputs()[index]] = call.outputs()[index];
        }
        const std::optional<Dims>& shape = call.outputs().front().shape;
        if (member.op().view == nullptr && !member.op().reads_only_shape && shape && to_shape(*shape)) {
            const Work work = estimate_work(call);
            total.operations += work.operations;
            total.bytes += work.bytes;
        }
    }
    return total;
}

}  // namespace sardonyx
