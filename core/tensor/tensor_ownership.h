#pragma once

#include <memory>

#include "sardonyx/tensor.h"

namespace sardonyx {

class FilePart;
class SpareBlocks;

/// What the engine, but not its users, may ask of a tensor's handle.
struct TensorOwnership {
    /// Like `Tensor::uninitialized`, but a large tensor takes its memory from `spares`, unless that is null.
    static Tensor uninitialized(ElementType type, std::span<const std::int64_t> shape, SpareBlocks* spares);

    /// A tensor whose elements stay in a file until `data` is first called, which throws if they cannot be read.
    static Tensor in_file(ElementType type, std::span<const std::int64_t> shape, std::shared_ptr<FilePart> part);

    /// Null unless the tensor was made by `in_file`.
    static const std::shared_ptr<FilePart>& file_part(const Tensor& tensor);

    /// The size of the block that it has from a `SpareBlocks`, or else zero.
    static std::size_t loaned_bytes(const Tensor& tensor);

    /// The same for all copies of a handle, and never that of another. Compare it with `std::owner_less`.
    static std::weak_ptr<const void> identity(const Tensor& tensor);

    /// Whether this is the only handle to elements that the tensor owns.
    static bool is_exclusive(const Tensor& tensor);

    /// What keeps borrowed elements alive, if anything does.
    static const std::shared_ptr<const void>& owner(const Tensor& tensor);

    /// Whether the elements may be written.
    static bool is_writable(const Tensor& tensor);

    /// Adds to what a tensor that owns its elements counts for in its `MemoryAccount`. One thread at a time may do so.
    static void charge(Tensor& tensor, std::size_t size, std::string_view purpose);
};

}  // namespace sardonyx
