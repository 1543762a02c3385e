#pragma once

#include <memory>
#include <vector>

#include "graph/graph.h"

// A subgraph sees nothing but its inputs. The values that the file's subgraph captures follow its own inputs, and
// follow the node's inputs in the same order.
//
//   If           condition, captures of `then_branch`, captures of `else_branch`
//   Loop         trip count, condition, `carried` values, captures
//   Scan         `carried` values, `scanned` tensors, captures
//   SequenceMap  `mapped` values, captures
//
// After the carried values, the outputs of Loop and Scan stack one tensor from each iteration.

namespace sardonyx {

struct IfParameters {
    std::shared_ptr<Graph> then_branch;
    std::shared_ptr<Graph> else_branch;
};

inline auto fields_of(const IfParameters& choice) {
    return fields({{"then_branch", choice.then_branch}, {"else_branch", choice.else_branch}});
}

struct ScannedInput {
    int64_t axis = 0;
    bool backwards = false;
};

inline auto fields_of(const ScannedInput& input) {
    return fields({{"axis", input.axis}, {"backwards", input.backwards}});
}

struct StackedOutput {
    int64_t axis = 0;
    bool backwards = false;
    Integers part_shape;  ///< For when there is no iteration to show it. A size that is not known at load is zero.
};

inline auto fields_of(const StackedOutput& output) {
    return fields({{"axis", output.axis}, {"backwards", output.backwards}, {"part_shape", output.part_shape}});
}

/// Of Loop and Scan.
struct IterationParameters {
    std::shared_ptr<Graph> body;
    size_t carried = 0;
    std::vector<ScannedInput> scanned;
    std::vector<StackedOutput> stacked;

    /// For the Scan of opset 8, whose values have a batch axis in front. Each entry's length follows the scanned
    /// inputs.
    bool batched = false;
};

inline auto fields_of(const IterationParameters& iteration) {
    return fields({{"body", iteration.body},
                   {"carried", iteration.carried},
                   {"scanned", iteration.scanned},
                   {"stacked", iteration.stacked},
                   {"batched", iteration.batched}});
}

struct SequenceMapParameters {
    std::shared_ptr<Graph> body;
    size_t mapped = 0;
};

inline auto fields_of(const SequenceMapParameters& mapping) {
    return fields({{"body", mapping.body}, {"mapped", mapping.mapped}});
}

/// The position of a branch's first capture among the inputs of an If.
inline size_t first_capture(const Node& choice, bool condition) {
    return condition ? 1 : 1 + choice.parameters.as<IfParameters>().then_branch->inputs().size();
}

}  // namespace sardonyx
