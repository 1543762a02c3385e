#include "tools/onnx_run/inspect/graph_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "tools/onnx_run/text_table.h"

namespace onnx_run {
namespace {

using sardonyx::GraphOutline;
using sardonyx::NodeOutline;

std::string quote_for_dot(std::string_view text) {
    std::string quoted = "\"";
    for (const char letter : text) {
        if (letter == '&') {
            quoted += "&amp;";  // Graphviz reads entities in labels.
        } else if (letter == '"' || letter == '\\' || letter == '\n') {
            quoted += {'\\', letter == '\n' ? 'n' : letter};
        } else {
            quoted += letter;
        }
    }
    return quoted + '"';
}

class DotWriter {
public:
    std::string write(const GraphOutline& graph) {
        text_ = "digraph model {\n  node [shape=box, fontname=Helvetica];\n  edge [fontname=Helvetica, fontsize=10];\n";
        add_graph(graph);
        return text_ + edges_ + "}\n";
    }

private:
    struct Source {
        int vertex;
        std::string type;
    };
    using Sources = std::map<std::string, Source>;

    /// Returns the vertices of its outputs.
    std::vector<int> add_graph(const GraphOutline& graph) {
        scopes_.emplace_back();
        for (const std::string& input : graph.inputs) {
            scopes_.back()[input] = {add_vertex(input, ", shape=ellipse")};
        }
        for (const NodeOutline& node : graph.nodes) {
            const int vertex = add_vertex(node.provider.empty() ? node.op : node.op + "\n" + node.provider,
                                          ", tooltip=" + quote_for_dot(node.name + "\n" + node.attributes));
            for (const std::string& input : node.inputs) {
                connect(input, vertex);
            }
            for (const GraphOutline& subgraph : node.subgraphs) {
                text_ += fmt::format("  subgraph cluster_{} {{\n  label={};\n", vertex_count_++,
                                     quote_for_dot(subgraph.name));
                for (const int output : add_graph(subgraph)) {
                    edges_ += fmt::format("  v{} -> v{} [style=dashed];\n", output, vertex);
                }
                text_ += "  }\n";
            }
            for (const std::string& output : node.outputs) {
                scopes_.back()[output] = {vertex, &output == &node.outputs.front() ? node.type : ""};
            }
        }
        std::vector<int> outputs;
        for (const std::string& output : graph.outputs) {
            connect(output, outputs.emplace_back(add_vertex(output, ", shape=ellipse")));
        }
        scopes_.pop_back();
        return outputs;
    }

    int add_vertex(const std::string& label, const std::string& attributes) {
        text_ += fmt::format("  v{} [label={}{}];\n", vertex_count_, quote_for_dot(label), attributes);
        return vertex_count_++;
    }

    void connect(const std::string& value, int vertex) {
        const auto has_value = [&](const Sources& sources) { return sources.contains(value); };
        const auto scope = std::find_if(scopes_.rbegin(), scopes_.rend(), has_value);
        if (scope != scopes_.rend() && !value.empty()) {
            const Source& source = scope->at(value);
            edges_ += fmt::format("  v{} -> v{} [label={}];\n", source.vertex, vertex, quote_for_dot(source.type));
        }
    }

    std::vector<Sources> scopes_;  // The values of each graph that is being written, the innermost last.
    std::string text_;
    std::string edges_;  // Inside a cluster, an edge would pull both of its ends in.
    int vertex_count_ = 0;
};

Json node_to_json(const NodeOutline& node) {
    return {{"name", node.name},
            {"op", node.op},
            {"inputs", node.inputs},
            {"outputs", node.outputs},
            {"attributes", node.attributes},
            {"type", node.type},
            {"provider", node.provider},
            {"subgraphs", json_array(node.subgraphs, to_json)}};
}

int count_of(const OperatorCounts& counts, const std::string& op) {
    return counts.contains(op) ? counts.at(op) : 0;
}

}  // namespace

std::string to_text(const GraphOutline& graph, const std::string& margin) {
    std::string text = fmt::format("{}{}({}):\n", margin, graph.name, fmt::join(graph.inputs, ", "));
    for (const NodeOutline& node : graph.nodes) {
        text += fmt::format("{}  {} = {}({})", margin, fmt::join(node.outputs, ", "), node.op,
                            fmt::join(node.inputs, ", "));
        text += node.attributes.empty() ? "" : " {" + node.attributes + "}";
        text += node.type.empty() ? "" : " : " + node.type;
        text += node.provider.empty() ? "\n" : " on " + node.provider + "\n";
        for (const GraphOutline& subgraph : node.subgraphs) {
            text += to_text(subgraph, margin + "    ");
        }
    }
    return text + fmt::format("{}  return {}\n", margin, fmt::join(graph.outputs, ", "));
}

std::string to_dot(const GraphOutline& graph) {
    return DotWriter().write(graph);
}

Json to_json(const GraphOutline& graph) {
    return {{"name", graph.name},
            {"inputs", graph.inputs},
            {"outputs", graph.outputs},
            {"nodes", json_array(graph.nodes, node_to_json)}};
}

OperatorCounts count_operators(const GraphOutline& graph) {
    OperatorCounts counts;
    for (const NodeOutline& node : graph.nodes) {
        ++counts[node.op];
        for (const GraphOutline& subgraph : node.subgraphs) {
            for (const auto& [op, count] : count_operators(subgraph)) {
                counts[op] += count;
            }
        }
    }
    return counts;
}

int count_nodes(const OperatorCounts& counts) {
    int total = 0;
    for (const auto& [op, count] : counts) {
        total += count;
    }
    return total;
}

std::string compare_counts(const OperatorCounts& before, const OperatorCounts& after) {
    OperatorCounts either = before;
    either.insert(after.begin(), after.end());
    std::vector<std::pair<std::string, int>> ordered(either.begin(), either.end());
    std::ranges::stable_sort(ordered, std::greater(), &std::pair<std::string, int>::second);
    TextRows rows{{"operator", "in the file", "optimised"}};
    for (const auto& [op, count] : ordered) {
        rows.push_back({op, std::to_string(count_of(before, op)), std::to_string(count_of(after, op))});
    }
    rows.push_back({"all", std::to_string(count_nodes(before)), std::to_string(count_nodes(after))});
    return align_columns(rows, "<>>");
}

}  // namespace onnx_run
