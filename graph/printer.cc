#include "graph/printer.h"

#include <fmt/ranges.h>

#include "core/tensor/tensor_elements.h"

namespace sardonyx {
namespace {

constexpr size_t kMaxElementsShown = 6;

std::string label(const Edge* edge) {
    if (edge == nullptr) {
        return "none";
    }
    if (edge->is_constant() && is_computable(edge->facts.type) &&
        edge->constant().element_count() <= kMaxElementsShown) {
        const std::string elements = fmt::format("{:g}", fmt::join(to_doubles(edge->constant()), ", "));
        return edge->facts.rank() == 0 ? elements : "[" + elements + "]";
    }
    return "%" + (edge->name.empty() ? std::to_string(edge->id()) : edge->name);
}

std::string labels(const std::vector<Edge*>& edges) {
    std::vector<std::string> each;
    each.reserve(edges.size());
    for (const Edge* edge : edges) {
        each.push_back(label(edge));
    }
    return fmt::format("{}", fmt::join(each, ", "));
}

std::string to_string(const Node& node) {
    std::string line = fmt::format("{} = {}({})", labels(node.outputs()), node.label(), labels(node.inputs()));
    if (const std::string parameters = node.parameters.text(); !parameters.empty()) {
        line += " {" + parameters + "}";
    }
    line += " : " + to_string(node.output()->facts);
    if (!node.output()->layout.is_row_major()) {
        line += " " + to_string(node.output()->layout);
    }
    return line;
}

std::string indented(const Graph& graph, const std::string& margin) {
    std::string text;
    for (const Edge* input : graph.inputs()) {
        text += fmt::format("{}input {} : {}\n", margin, label(input), to_string(input->facts));
    }
    for (const Node& node : graph.nodes()) {
        text += margin + "  " + to_string(node) + "\n";
        for (const Graph* subgraph : node.subgraphs()) {
            text += indented(*subgraph, margin + "    ") + "\n";
        }
    }
    return text + margin + "return " + labels(graph.outputs());
}

}  // namespace

std::string to_string(const Graph& graph) {
    return indented(graph, "");
}

}  // namespace sardonyx
