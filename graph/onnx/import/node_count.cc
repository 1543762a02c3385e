#include "graph/onnx/import/node_count.h"

#include <map>

#include "core/fail.h"
#include "graph/onnx/format/reading_limits.h"
#include "graph/onnx/import/node_order.h"

namespace sardonyx {
namespace {

class NodeCounter {
public:
    explicit NodeCounter(const LocalFunctions& functions) : functions_(functions) {}

    /// It stops at recursion and at too deep a nesting, which the importer reports.
    int64_t count(const ProtoNodes& nodes, size_t depth) {
        int64_t total = 0;
        for (const proto::Node& node : nodes) {
            total += 1 + (depth <= kMaxCallDepth + kMaxSubgraphDepth ? count_inside(node, depth + 1) : 0);
            require_node_limit(total);
        }
        return total;
    }

private:
    int64_t count_inside(const proto::Node& node, size_t depth) {
        int64_t total = 0;
        for (const proto::Attribute& attribute : node.attribute()) {
            total += count(attribute.g().node(), depth);
        }
        if (const proto::Function* function = functions_.called_by(node)) {
            const auto [entry, is_new] = function_sizes_.try_emplace(function, 0);
            if (is_new) {
                entry->second = count(function->node(), depth);
            }
            total += entry->second;
        }
        return total;
    }

    const LocalFunctions& functions_;
    std::map<const proto::Function*, int64_t> function_sizes_;
};

}  // namespace

void require_node_limit(int64_t count) {
    require(count <= kMaxNodes, "it exceeds the limit of {} nodes, counting those of subgraphs and inlined functions",
            kMaxNodes);
}

void require_node_limit(const proto::Model& model, const LocalFunctions& functions) {
    NodeCounter(functions).count(model.graph().node(), 0);
}

}  // namespace sardonyx
