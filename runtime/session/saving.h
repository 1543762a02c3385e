#pragma once

#include <functional>

#include "graph/onnx/saving/model_writer.h"
#include "optimizer/optimizer.h"

namespace sardonyx {

/// Applies the `basic` rewrites while `writer` watches. Returns what it needs in order to do the same to a branch.
inline std::function<void(Graph&)> simplify_for_saving(Graph& graph, ModelWriter& writer,
                                                       const OptimizerOptions& options, const Evaluator& evaluator,
                                                       Tally& tally) {
    const Evaluator noting_evaluator = [evaluator, &writer](const Node& node) {
        std::vector<Tensor> results = evaluator(node);
        writer.note_folded(node, results);
        return results;
    };
    simplify(graph, options, noting_evaluator, tally);
    return [options, noting_evaluator](Graph& branch) {
        Tally uncounted;
        simplify(branch, options, noting_evaluator, uncounted);
    };
}

}  // namespace sardonyx
