#pragma once

#include <map>
#include <string>
#include <vector>

#include "graph/onnx/saving/unique_names.h"
#include "quantization/model_edits/source_model.h"

namespace sardonyx::quantization {

/// An operator, with its integer attributes.
struct Operation {
    std::string op;
    std::map<std::string, std::int64_t> attributes;
    bool is_contrib = false;
};

/// Makes a new model from a source. It starts with all but the nodes of the main graph.
class ModelEditor {
public:
    explicit ModelEditor(EncodedModel source);

    [[nodiscard]] proto::Graph& main_graph() { return *model_.message.mutable_graph(); }

    /// A name that no value has.
    std::string claim(const std::string& wanted) { return names_.claim(wanted); }

    /// Large tensors with the same bytes, such as an embedding and the output layer that is tied to it, are stored
    /// once.
    std::string add_constant(const std::string& wanted, const Tensor& tensor);

    /// Frees an initializer's name for a node's output. False if that has been done already.
    bool replace_initializer(const std::string& name) { return replaced_.insert(name).second; }

    /// Returns the node. The outputs' names are taken as they are.
    proto::Node& add_node(proto::Graph& graph, const Operation& operation, const std::vector<std::string>& inputs,
                          const std::vector<std::string>& outputs);

    /// For a node with one output, whose name it returns.
    std::string add(proto::Graph& graph, const Operation& operation, const std::vector<std::string>& inputs,
                    const std::string& wanted);

    /// Drops the nodes and initializers that nothing reads any more.
    EncodedModel finish() &&;

private:
    EncodedModel model_;
    UniqueNames names_;
    std::multimap<std::uint64_t, NamedTensor> by_digest_;
    std::set<std::string> replaced_;
    proto::Graph views_;  // Other shapes of stored tensors. They go before all other nodes.
    bool uses_contrib_ = false;
};

Operation cast_to(ElementType type);

}  // namespace sardonyx::quantization
