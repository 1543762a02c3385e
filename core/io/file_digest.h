#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

class ThreadPool;

/// A hash of the parts of a file that a model uses, taken from the reads that loading makes anyway. It is the sum of
/// the hashes of fixed blocks, each mixed with its position, so the order and the extent of the reads do not matter.
class FileDigest {
public:
    /// A multiple of the block size that a core's cache holds.
    static constexpr std::size_t kPieceSize = std::size_t{256} << 10;

    using Reader = FunctionRef<void(std::size_t offset, std::span<std::byte> target)>;

    explicit FileDigest(std::size_t file_size);

    /// Makes the blocks that this range touches count.
    void cover(std::size_t offset, std::size_t size);

    /// Takes the whole blocks among bytes that were read. Any number of threads may call it at once.
    void add(std::size_t offset, std::span<const std::byte> bytes);

    /// The hash, once other reads have ended. It gets the missing blocks from `read`, which must `add` them. Without a
    /// pool, any number of threads may call it at once.
    std::uint64_t complete(Reader read, ThreadPool* pool);

private:
    enum class Block : std::uint8_t { kUnused, kMissing, kHashed };

    void read_missing(std::size_t first, std::size_t end, Reader read) const;

    std::size_t file_size_;
    std::vector<std::atomic<Block>> blocks_;
    std::atomic<std::uint64_t> sum_ = 0;
    ForkSafeMutex completion_;
};

}  // namespace sardonyx
