#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/generator.h"

namespace sardonyx::generation {

/// What the files beside a decoder say about it: `genai_config.json`, or `config.json` and `generation_config.json`.
struct ModelFolder {
    /// Takes the folder, or the model's file in it or in its `onnx` folder.
    explicit ModelFolder(const std::filesystem::path& path);

    /// The file's name for an input or output such as `input_ids`.
    [[nodiscard]] std::string name_of(const std::string& role) const;

    std::filesystem::path folder;
    std::filesystem::path file;
    std::map<std::string, std::string> names;
    std::vector<TokenId> stop_tokens;
    std::optional<std::int64_t> context_length;
    std::optional<std::int64_t> head_size;
};

}  // namespace sardonyx::generation
