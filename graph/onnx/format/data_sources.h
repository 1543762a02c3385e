#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>

namespace sardonyx {

struct FileInMemory {
    std::span<const std::byte> contents;
    std::shared_ptr<const void> owner;
};

/// Where a model's external data comes from, if not from beside it.
struct DataSources {
    std::filesystem::path folder;

    /// By their lexically normal locations. If there are any, no other file is read.
    std::map<std::filesystem::path, FileInMemory> in_memory;
};

}  // namespace sardonyx
