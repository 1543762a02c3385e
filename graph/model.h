#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "graph/graph.h"
#include "sardonyx/model_info.h"

namespace sardonyx {

class FileLoader;
class ModelWriter;

using NamedTensors = std::map<std::string, Tensor>;

struct ModelInput {
    ValueInfo info;
    std::optional<Tensor> default_value;
    ValueType type;
};

/// A graph, and its inputs and outputs as the file declares them, in the graph's order.
struct Model {
    Graph graph;
    std::vector<ModelInput> inputs;
    std::vector<ValueInfo> outputs;
    std::vector<ValueInfo> initializers;
    ModelMetadata metadata;
    std::shared_ptr<ModelWriter> writer;  ///< Only for a model that was read in order to be saved.
    std::shared_ptr<FileLoader> loader;   ///< Of the files that its constants lie in.
};

}  // namespace sardonyx
