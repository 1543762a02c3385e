#include "optimizer/passes/passes.h"

namespace sardonyx {

bool remove_dead_code(Graph& graph) {
    bool changed = false;
    for (Node* node : graph.snapshot()) {
        changed |= graph.erase_if_dead(*node);
    }
    return changed;
}

}  // namespace sardonyx
