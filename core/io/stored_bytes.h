#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "sardonyx/tensor.h"

namespace sardonyx {

class FileLoader;
class InputFile;
class MappedFile;

using Bytes = std::span<const std::byte>;

/// Where some bytes of a model are to be had: in the caller's memory, in a mapping, or by reading a file. The parts
/// of one file are for one thread.
class StoredBytes {
public:
    explicit StoredBytes(Bytes memory) : size_(memory.size()), memory_(memory) {}

    /// A whole file.
    StoredBytes(const std::shared_ptr<FileLoader>& loader, const std::filesystem::path& path, bool is_mapped = false);

    [[nodiscard]] size_t size() const { return size_; }
    [[nodiscard]] bool is_in_memory() const { return window_ == nullptr; }
    [[nodiscard]] StoredBytes part(size_t offset, size_t size) const;

    /// Makes them count in the digest of their file, if they have one.
    void mark_as_used() const;

    /// The bytes where they lie, or else in `buffer`.
    Bytes read(std::vector<std::byte>& buffer) const;
    void copy_to(std::byte* target) const;

    /// A large tensor refers to the bytes where they lie, and gives up their memory when it is destroyed.
    [[nodiscard]] Tensor to_tensor(ElementType type, std::span<const int64_t> shape) const;

    /// As `mistaken_file_kind` tells it from their start.
    [[nodiscard]] std::string_view mistaken_kind() const;

private:
    struct Window;

    size_t size_ = 0;

    Bytes memory_;
    std::shared_ptr<const MappedFile> mapping_;

    std::shared_ptr<FileLoader> loader_;
    const InputFile* file_ = nullptr;
    size_t offset_ = 0;
    std::shared_ptr<Window> window_;
};

}  // namespace sardonyx
