#include "core/io/file_digest.h"

#include <algorithm>
#include <array>
#include <mutex>

#include "core/io/digest.h"
#include "core/threading/thread_pool.h"

namespace sardonyx {
namespace {

/// A block that lies across two reads is read once more, so it is small beside a usual read.
constexpr std::size_t kBlockSize = std::size_t{8} << 10;

std::size_t blocks_in(std::size_t size) {
    return (size + kBlockSize - 1) / kBlockSize;
}

/// Faster than giving the position as a seed, from which XXH3 would derive a key for each block.
std::uint64_t digest_of_block(std::span<const std::byte> bytes, std::size_t index) {
    const std::array<std::uint64_t, 2> placed{digest_of(bytes), index};
    return digest_of(std::as_bytes(std::span(placed)));
}

}  // namespace

FileDigest::FileDigest(std::size_t file_size) : file_size_(file_size), blocks_(blocks_in(file_size)) {}

void FileDigest::cover(std::size_t offset, std::size_t size) {
    for (std::size_t index = offset / kBlockSize; index < blocks_in(offset + size); ++index) {
        Block unused = Block::kUnused;
        blocks_[index].compare_exchange_strong(unused, Block::kMissing);
    }
}

void FileDigest::add(std::size_t offset, std::span<const std::byte> bytes) {
    const std::size_t stop = offset + bytes.size();
    const std::size_t end = stop == file_size_ ? blocks_.size() : stop / kBlockSize;
    std::uint64_t sum = 0;
    for (std::size_t index = blocks_in(offset); index < end; ++index) {
        if (Block missing = Block::kMissing; blocks_[index].compare_exchange_strong(missing, Block::kHashed)) {
            const std::size_t start = index * kBlockSize;
            sum += digest_of_block(bytes.subspan(start - offset, std::min(kBlockSize, stop - start)), index);
        }
    }
    sum_ += sum;
}

std::uint64_t FileDigest::complete(Reader read, ThreadPool* pool) {
    const auto missing = static_cast<std::size_t>(std::count(blocks_.begin(), blocks_.end(), Block::kMissing));
    if (pool == nullptr || missing * kBlockSize <= kPieceSize) {
        const std::lock_guard lock(completion_);
        read_missing(0, blocks_.size(), read);
    } else {
        constexpr std::int64_t kCyclesPerBlock = kBlockSize / 4;
        pool->parallel_for(std::ssize(blocks_), kCyclesPerBlock,
                           [&](WorkRange range) { read_missing(range.begin, range.end, read); });
    }
    return sum_;
}

void FileDigest::read_missing(std::size_t first, std::size_t end, Reader read) const {
    std::vector<std::byte> buffer;
    while (first < end) {
        const std::size_t limit = std::min(end, first + kPieceSize / kBlockSize);
        std::size_t next = first;
        while (next < limit && blocks_[next] == Block::kMissing) {
            ++next;
        }
        if (next > first) {
            buffer.resize(std::min(next * kBlockSize, file_size_) - first * kBlockSize);
            read(first * kBlockSize, buffer);
        }
        first = std::max(next, first + 1);
    }
}

}  // namespace sardonyx
