#pragma once

#include <cstddef>
#include <map>
#include <memory>

#include "core/memory/aligned_memory.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

/// Keeps the memory of large tensors that have died for those that come next. The heap would hand it back to the
/// system, and a decoder would then fault its whole cache in again for every token.
///
/// Each block is a mapping of its own, so one that a caller holds on to pins no others, as it would in an arena. It has
/// room for its tensor to grow, which takes no memory until it is used.
///
/// Any thread may use it. It must be owned by a `std::shared_ptr`.
class SpareBlocks : public std::enable_shared_from_this<SpareBlocks> {
    using BlocksBySize = std::multimap<std::size_t, Pages>;

public:
    /// A block that goes back on destruction, or to the system if it has outlived its lender.
    class Loan {
    public:
        /// The block is uninitialised. Throws `kOutOfMemory`.
        Loan(SpareBlocks& lender, std::size_t size);
        Loan(const Loan&) = delete;
        Loan& operator=(const Loan&) = delete;
        ~Loan();

        [[nodiscard]] std::byte* data() const { return block_.mapped().bytes().data(); }
        [[nodiscard]] std::size_t size() const { return block_.key(); }

    private:
        std::weak_ptr<SpareBlocks> lender_;
        BlocksBySize::node_type block_;  // A whole node, so that giving it back cannot fail.
    };

    /// False where the heap serves better: for a small size, and once the process has a great many loans.
    static bool suit(std::size_t size);

    /// Lets it keep this many bytes, unless it may keep more already. At first it keeps none.
    void allow(std::size_t bytes);

    /// Frees what it keeps, and keeps nothing until it is allowed to again.
    void release();

    [[nodiscard]] std::size_t kept_bytes() const;

private:
    BlocksBySize::node_type take(std::size_t size);
    void give_back(BlocksBySize::node_type& block);

    mutable ForkSafeMutex mutex_;
    BlocksBySize blocks_;
    std::size_t kept_bytes_ = 0;
    std::size_t limit_ = 0;
};

}  // namespace sardonyx
