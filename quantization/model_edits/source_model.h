#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "core/threading/thread_pool.h"
#include "graph/graph.h"
#include "graph/onnx/saving/model_encoding.h"
#include "sardonyx/session.h"

namespace sardonyx::quantization {

using ValueTypes = std::map<std::string, ElementType>;

/// A model after the basic rewrites, so that its weights are initializers with batch normalisation folded in, and in
/// opset 13 or later. The large weights still lie in its file.
class SourceModel {
public:
    SourceModel(const std::filesystem::path& path, const SessionOptions& options, ThreadPool& pool);

    [[nodiscard]] const EncodedModel& encoded() const { return encoded_; }
    [[nodiscard]] const proto::Graph& graph() const { return encoded_.message.graph(); }
    [[nodiscard]] std::uint64_t file_bytes() const { return file_bytes_; }

    /// Null unless the name is an initializer's.
    [[nodiscard]] const Tensor* constant(const std::string& name) const;

    /// Of the tensors that the main graph reads.
    [[nodiscard]] ValueTypes value_types() const;

    /// Loads this model or a rewritten one, from memory.
    [[nodiscard]] Session open(const EncodedModel& model, const std::vector<std::string>& extra_outputs = {}) const;

private:
    [[nodiscard]] std::map<std::string, Facts> value_facts() const;

    SessionOptions options_;
    std::shared_ptr<FileLoader> loader_;
    EncodedModel encoded_;
    NamedTensors constants_;
    std::uint64_t file_bytes_ = 0;
};

/// Whether the node is this operator of ONNX's own domain.
bool is_standard(const proto::Node& node, std::string_view op);

/// Adds the names that a node or its subgraphs read.
void add_read_names(const proto::Node& node, std::set<std::string>& names);

}  // namespace sardonyx::quantization
