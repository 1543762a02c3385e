#include "graph/onnx/node_order.h"

#include <string_view>
#include <unordered_map>

#include "core/fail.h"

namespace sardonyx {

std::vector<const proto::Node*> in_running_order(const ProtoNodes& nodes) {
    std::unordered_map<std::string_view, int> producers;
    for (int index = 0; index < nodes.size(); ++index) {
        for (const std::string& output : nodes[index].output()) {
            producers.emplace(output, index);
        }
    }
    producers.erase("");

    // A depth-first search with a stack of its own, because a chain of nodes may be very long.
    enum class Progress : std::uint8_t { kUnseen, kOpen, kPlaced };
    struct Visit {
        int node;
        int next_input = 0;
    };
    std::vector<Progress> progress(static_cast<size_t>(nodes.size()), Progress::kUnseen);
    std::vector<Visit> stack;
    const auto visit = [&](int index) {
        if (progress[index] == Progress::kOpen) {
            fail(ErrorCode::kInvalidModel, "the graph has a cycle through {}", describe(nodes[index]));
        }
        if (progress[index] == Progress::kUnseen) {
            progress[index] = Progress::kOpen;
            stack.push_back({index});
        }
    };

    std::vector<const proto::Node*> order;
    for (int root = 0; root < nodes.size(); ++root) {
        visit(root);
        while (!stack.empty()) {
            Visit& top = stack.back();
            const proto::Node& node = nodes[top.node];
            if (top.next_input == node.input_size()) {
                progress[top.node] = Progress::kPlaced;
                order.push_back(&node);
                stack.pop_back();
            } else if (const auto producer = producers.find(node.input(top.next_input++));
                       producer != producers.end()) {
                visit(producer->second);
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
