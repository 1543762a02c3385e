#include "graph/verifier.h"

#include <algorithm>

#include "core/fail.h"
#include "graph/inference.h"

namespace sardonyx {
namespace {

void expect(bool condition, std::string_view place, std::string_view fault) {
    if (!condition) {
        fail(ErrorCode::kInternal, "the graph is broken at {}: {}", place, fault);
    }
}

void verify_outputs(const Node& node) {
    expect(node.outputs().size() <= node.op().max_outputs, node.origin, "it has too many outputs");
    const std::vector<Facts> types = infer_types(node);
    for (size_t index = 0; index < types.size(); ++index) {
        const Edge* output = node.outputs()[index];
        expect(output->producer() == &node, node.origin, "an output names another producer");
        expect(output->facts.value_type() == types[index].value_type(), node.origin, "an output has the wrong type");
        expect(output->layout.fits(output->facts.rank().value_or(0)), node.origin, "a layout has the wrong rank");
        for (const Use& use : output->uses()) {
            expect(use.node->input(use.input) == output, node.origin, "an output lists a node that does not read it");
        }
    }
}

}  // namespace

void verify(const Graph& graph) {
    std::vector<bool> defined(graph.edge_count());
    for (const Edge* input : graph.inputs()) {
        defined[input->id()] = true;
    }
    const auto is_available = [&](const Edge* edge) {
        return edge == nullptr || edge->is_constant() || defined[edge->id()];
    };
    for (const Node& node : graph.nodes()) {
        expect(std::ranges::all_of(node.inputs(), is_available), node.origin, "an input is not yet defined");
        verify_outputs(node);
        for (const Edge* output : node.outputs()) {
            defined[output->id()] = true;
        }
    }
    expect(std::ranges::all_of(graph.outputs(), is_available), "its outputs", "one is never defined");
}

}  // namespace sardonyx
