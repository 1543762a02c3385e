#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/onnx/saving/source_record.h"

// A restated model is the one that will be saved, with pointers where the file will have names.

namespace sardonyx {

struct RestatedValue {
    std::string name;  ///< The one that it should have, if no other value takes that first.
    std::optional<Tensor> constant;
    bool is_needed = false;
};

struct RestatedGraph;

struct RestatedNode {
    proto::Node message;                 ///< Its inputs and outputs do not count.
    std::vector<RestatedValue*> inputs;  ///< Null where one is omitted, and likewise for the outputs.
    std::vector<RestatedValue*> outputs;
    std::vector<RestatedGraph> bodies;
    bool inlined = false;  ///< Whether it comes from a function or from the branch of an If.
};

struct RestatedGraph {
    const RecordedGraph* source = nullptr;
    std::vector<RestatedValue*> inputs;
    std::vector<RestatedValue*> outputs;
    std::vector<RestatedNode> nodes;
};

struct RestatedModel {
    std::deque<RestatedValue> values;
    RestatedGraph main;
};

/// Restates a simplified graph in the operators of its file. `simplify` is for the branches that replace an If.
RestatedModel restate_model(const SourceRecord& record, const std::function<void(Graph&)>& simplify);

}  // namespace sardonyx
