#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <vector>

#include "graph/graph.h"

namespace sardonyx {

class SourceRecorder;
struct EncodedModel;

struct SavedFiles {
    std::vector<std::filesystem::path> written;  ///< The model, and then its data if it has any.
    std::vector<std::filesystem::path> unused;   ///< Data of the model that it replaced, which a copy may still need.
};

/// Saves a simplified model as plain ONNX, in the opsets of its file. It has to see the model being read and folded.
class ModelWriter {
public:
    ModelWriter();
    ModelWriter(const ModelWriter&) = delete;
    ModelWriter& operator=(const ModelWriter&) = delete;
    ~ModelWriter();

    [[nodiscard]] SourceRecorder& recorder() { return *recorder_; }

    void note_folded(const Node& node, const std::vector<Tensor>& results);

    /// Call these after the graph's `basic` rewrites and before any others. `simplify` applies the same to a branch.
    [[nodiscard]] EncodedModel encode(const std::function<void(Graph&)>& simplify) const;
    SavedFiles write(const std::filesystem::path& path, const std::function<void(Graph&)>& simplify) const;

private:
    std::unique_ptr<SourceRecorder> recorder_;
};

}  // namespace sardonyx
