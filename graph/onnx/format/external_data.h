#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "graph/onnx/format/data_sources.h"
#include "graph/onnx/format/wire_format.h"
#include "onnx/format.pb.h"

namespace sardonyx {

/// The files that hold a model's weights. Each is opened once.
class ExternalData {
public:
    /// A model that was given as bytes has no path, and so only the external data that `sources` has.
    ExternalData(std::shared_ptr<FileLoader> loader, std::optional<std::filesystem::path> model_path,
                 DataSources sources = {}, bool maps_files = false)
        : loader_(std::move(loader)),
          model_path_(std::move(model_path)),
          sources_(std::move(sources)),
          maps_files_(maps_files) {}

    /// Finds the `size` bytes of a tensor. Refuses a file outside the folder, and a range outside the file.
    StoredBytes find(const proto::Tensor& tensor, size_t size);

    [[nodiscard]] const std::shared_ptr<FileLoader>& loader() const { return loader_; }
    [[nodiscard]] bool is_used() const { return !files_.empty(); }

private:
    const StoredBytes& open(const std::string& location);
    [[nodiscard]] StoredBytes find_in_memory(const std::string& location, const std::filesystem::path& relative) const;
    [[nodiscard]] StoredBytes find_on_disk(const std::string& location, const std::filesystem::path& relative) const;

    std::shared_ptr<FileLoader> loader_;
    std::optional<std::filesystem::path> model_path_;
    DataSources sources_;
    bool maps_files_;
    std::map<std::string, StoredBytes> files_;
};

}  // namespace sardonyx
