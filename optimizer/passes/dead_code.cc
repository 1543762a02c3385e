#include "optimizer/passes/passes.h"

namespace sardonyx {

bool remove_dead_code(Graph& graph, Tally& tally) {
    const size_t count = graph.nodes().size();
    for (Node* node : graph.snapshot()) {
        graph.erase_if_dead(*node);
    }
    tally["dead_node"] += static_cast<int>(count - graph.nodes().size());
    return graph.nodes().size() < count;
}

}  // namespace sardonyx
