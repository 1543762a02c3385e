#include "tools/onnx_run/diff/graph_values.h"

#include <algorithm>
#include <ranges>

namespace onnx_run {

using sardonyx::GraphOutline;
using sardonyx::NodeOutline;

std::set<std::string> read_values(const NodeOutline& node) {
    std::set<std::string> values(node.inputs.begin(), node.inputs.end());
    for (const GraphOutline& subgraph : node.subgraphs) {
        values.insert(subgraph.outputs.begin(), subgraph.outputs.end());
        for (const NodeOutline& inner : subgraph.nodes) {
            values.merge(read_values(inner));
        }
    }
    values.erase("");
    return values;
}

Names needed_values(const GraphOutline& graph, const Names& wanted) {
    std::set<std::string> needed(wanted.begin(), wanted.end());
    Names names;
    for (const NodeOutline& node : graph.nodes | std::views::reverse) {
        const std::size_t earlier_count = names.size();
        std::ranges::copy_if(node.outputs | std::views::reverse, std::back_inserter(names),
                             [&](const std::string& name) { return needed.contains(name); });
        if (names.size() > earlier_count) {
            needed.merge(read_values(node));
        }
    }
    std::ranges::reverse(names);
    return names;
}

std::map<std::string, const NodeOutline*> producers_of(const GraphOutline& graph) {
    std::map<std::string, const NodeOutline*> producers;
    for (const NodeOutline& node : graph.nodes) {
        for (const std::string& output : node.outputs) {
            producers[output] = &node;
        }
    }
    return producers;
}

std::map<std::string, std::string> list_forms(const GraphOutline& graph) {
    std::map<std::string, std::string> forms;
    for (const auto& [value, node] : producers_of(graph)) {
        forms[value] = node->provider.empty() ? node->op : node->op + " on " + node->provider;
    }
    return forms;
}

}  // namespace onnx_run
