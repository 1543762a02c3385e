#include "graph/onnx/import/node_order.h"

#include <algorithm>
#include <string_view>

#include "core/fail.h"
#include "core/memory/flat_map.h"

namespace sardonyx {
namespace {

using Names = std::vector<std::string_view>;

Names names_read_by(const proto::Node& node);

void add_captured_names(const proto::Graph& graph, Names& names) {
    Names read;
    FlatMap<std::string_view, bool> local;
    for (const proto::Node& node : graph.node()) {
        for (const std::string& output : node.output()) {
            local.try_emplace(output, true);
        }
        std::ranges::copy(names_read_by(node), std::back_inserter(read));
    }
    for (const proto::ValueInfo& output : graph.output()) {
        read.emplace_back(output.name());
    }
    for (const proto::ValueInfo& input : graph.input()) {
        local.try_emplace(input.name(), true);
    }
    for (const proto::Tensor& initializer : graph.initializer()) {
        local.try_emplace(initializer.name(), true);
    }
    std::ranges::copy_if(read, std::back_inserter(names), [&](std::string_view name) { return !local.find(name); });
}

/// Its inputs, and what its subgraphs capture.
Names names_read_by(const proto::Node& node) {
    Names names(node.input().begin(), node.input().end());
    for (const proto::Attribute& attribute : node.attribute()) {
        if (attribute.has_g()) {
            add_captured_names(attribute.g(), names);
        }
    }
    return names;
}

}  // namespace

std::vector<const proto::Node*> in_running_order(const ProtoNodes& nodes) {
    FlatMap<std::string_view, int> producers;
    for (int index = 0; index < nodes.size(); ++index) {
        for (const std::string& output : nodes[index].output()) {
            if (!output.empty()) {
                producers.try_emplace(output, index);
            }
        }
    }

    // A depth-first search with a stack of its own, because a chain of nodes may be very long.
    enum class Progress : std::uint8_t { kUnseen, kOpen, kPlaced };
    struct Visit {
        int node;
        Names inputs;
        size_t next_input = 0;
    };
    std::vector<Progress> progress(static_cast<size_t>(nodes.size()), Progress::kUnseen);
    std::vector<Visit> stack;
    const auto visit = [&](int index) {
        if (progress[index] == Progress::kOpen) {
            fail(ErrorCode::kInvalidModel, "the graph has a cycle through {}", describe(nodes[index]));
        }
        if (progress[index] == Progress::kUnseen) {
            progress[index] = Progress::kOpen;
            stack.push_back({index, names_read_by(nodes[index])});
        }
    };

    std::vector<const proto::Node*> order;
    for (int root = 0; root < nodes.size(); ++root) {
        visit(root);
        while (!stack.empty()) {
            Visit& top = stack.back();
            const proto::Node& node = nodes[top.node];
            if (top.next_input == top.inputs.size()) {
                progress[top.node] = Progress::kPlaced;
                order.push_back(&node);
                stack.pop_back();
            } else if (const int* producer = producers.find(top.inputs[top.next_input++])) {
                visit(*producer);
            }
        }
    }
    return order;
}

std::string describe(const proto::Node& node) {
    if (node.name().empty() && node.output_size() > 0) {
        return fmt::format("the {} node with output '{}'", node.op_type(), node.output(0));
    }
    return fmt::format("{} node '{}'", node.op_type(), node.name());
}

}  // namespace sardonyx
