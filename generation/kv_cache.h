#pragma once

#include <memory>
#include <vector>

#include "generation/cache_memory.h"

namespace sardonyx::generation {

/// What a decoder remembers of the first tokens of one text. Copies share their pages until one of them writes.
class KvCache {
public:
    /// `is_long` says on which side of the model's length switch the text is.
    KvCache(CacheMemory& memory, bool is_long);

    [[nodiscard]] int64_t length() const { return length_; }
    [[nodiscard]] bool is_long() const { return is_long_; }

    /// Whether it could go back to this length. A state of fixed size cannot, nor can a window that has moved on.
    [[nodiscard]] bool can_rewind_to(int64_t length) const;

    /// Goes back, or on over tokens that a step has written.
    void keep_up_to(int64_t length) { length_ = length; }

    /// Those beyond its length, and those that no later query sees.
    void let_go_of_unused_pages();

    /// How much more memory `reserve` would take.
    [[nodiscard]] size_t bytes_to_reach(int64_t length) const;

    /// Makes the slots up to `length` its own to write.
    void reserve(int64_t length);

    /// By position. Some are null.
    [[nodiscard]] const std::vector<std::shared_ptr<Tensor>>& pages(size_t group) const { return pages_[group]; }

    /// One for each of the layout's carried caches.
    std::vector<Tensor> tensors;

private:
    CacheMemory* memory_;
    bool is_long_;
    int64_t length_ = 0;
    std::vector<std::vector<std::shared_ptr<Tensor>>> pages_;
    size_t tensor_bytes_ = 0;
    CacheMemory::Charge tensor_charge_;
};

}  // namespace sardonyx::generation
