#include "graph/onnx/lowering/carried_ranks.h"

#include <algorithm>

#include "core/fail.h"

namespace sardonyx {
namespace {

/// Null if the body cannot be read. A first value may be a placeholder, whose rank a branch for later iterations
/// refuses.
std::shared_ptr<Graph> attempt_import(const TrialImport& trial, const std::vector<Facts>& inputs) {
    try {
        return trial ? trial(inputs).graph : nullptr;
    } catch (const Error&) {
        return nullptr;
    }
}

/// Returns whether there was any that the outputs of `body`, from `output` on, do not have.
bool forget_changing_ranks(std::span<Facts> carried, const Graph* body, size_t output) {
    bool forgot = false;
    for (Facts& value : carried) {
        const bool lasts =
            body != nullptr && output < body->outputs().size() && body->outputs()[output]->facts.rank() == value.rank();
        if (value.shape && !lasts) {
            value.shape.reset();
            forgot = true;
        }
        ++output;
    }
    return forgot;
}

}  // namespace

std::vector<Facts> with_lasting_ranks(const SourceNode& node, std::vector<Facts> inputs, const TrialImport& trial) {
    const bool is_loop = node.op == "Loop";
    if (!is_loop && node.op != "Scan") {
        return inputs;
    }
    const std::span<Facts> all(inputs);
    const std::span<Facts> carried =
        is_loop ? all.subspan(2) : all.first(all.size() - node.attributes.integer("num_scan_inputs"));
    const auto has_rank = [](const Facts& value) { return value.shape.has_value(); };
    // A rank that lasts may have relied on one that does not.
    for (bool forgot = true; forgot && std::ranges::any_of(carried, has_rank);) {
        forgot = forget_changing_ranks(carried, attempt_import(trial, inputs).get(), is_loop ? 1 : 0);
    }
    return inputs;
}

}  // namespace sardonyx
