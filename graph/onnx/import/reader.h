#pragma once

#include <filesystem>
#include <map>
#include <span>

#include "core/logger.h"
#include "graph/model.h"
#include "graph/onnx/format/data_sources.h"
#include "graph/onnx/import/custom_operators.h"

namespace sardonyx {

struct ReadOptions {
    bool for_saving = false;    ///< Whether the model gets a `writer`.
    bool map_weights = false;   ///< Whether files are mapped, not read.
    bool hash_files = false;    ///< Whether the loader's files get digests.
    NamedTensors initializers;  ///< They take the place of those of the same names.
    std::map<std::string, int64_t> sizes_by_name;
    std::map<std::string, int64_t> sizes_by_denotation;
    std::map<std::string, Shape> input_shapes;  ///< They take the place of the declared ones.
    CustomOperators custom_operators;
    DataSources data_sources;
    std::vector<std::string> extra_outputs;  ///< Values of the main graph that become outputs too.
};

// Both give a lowered graph. Its large constants still lie in the file, or in the caller's bytes. Finish its
// `loader` once they have been taken over.

Model read_model(const std::filesystem::path& path, const Logger& logger, const ReadOptions& options = {});
Model read_model(std::span<const std::byte> bytes, const Logger& logger, const ReadOptions& options = {});

}  // namespace sardonyx
