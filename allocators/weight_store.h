#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "core/memory/aligned_memory.h"
#include "core/memory/flat_map.h"
#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

struct WeightBlock;

/// Finds the weights of an environment's living sessions by their contents. Any thread may use it.
class WeightIndex {
private:
    friend class WeightStore;

    using Table = FlatMap<std::size_t, std::vector<std::weak_ptr<const WeightBlock>>>;

    // The caller holds the mutex for these.
    std::shared_ptr<const WeightBlock> find(std::span<const std::byte> contents) const;
    void insert(const std::shared_ptr<const WeightBlock>& block);
    void prune();

    ForkSafeMutex mutex_;
    Table by_fingerprint_;
    std::size_t size_ = 0;
    std::size_t size_after_pruning_ = 0;
};

/// Holds a session's weights for as long as the session lives. They lie side by side in the order of first use, on
/// huge pages once there are enough of them, because every run streams through them all.
///
/// A weight whose every byte equals one in the index is shared, and leaves memory with the last store that holds it.
class WeightStore {
public:
    explicit WeightStore(std::shared_ptr<WeightIndex> index = std::make_shared<WeightIndex>())
        : index_(std::move(index)) {}

    /// `fill` is given zeroed memory. The result is aligned to `kAlignment`.
    const std::byte* add(std::size_t size, FunctionRef<void(void*)> fill);

    /// If `owner` is the lease of a mapped file, its pages leave memory as they are copied.
    const std::byte* add_copy(std::span<const std::byte> contents, const std::shared_ptr<const void>& owner = nullptr);

private:
    /// The caller holds the index's mutex. Null if there is none.
    const std::byte* share_equal(std::span<const std::byte> contents);

    std::shared_ptr<WeightIndex> index_;
    std::vector<std::shared_ptr<const WeightBlock>> blocks_;
    std::shared_ptr<Pages> region_;
    std::span<std::byte> unused_;
    std::size_t used_ = 0;
};

}  // namespace sardonyx
