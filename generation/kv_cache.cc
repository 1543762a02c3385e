#include "generation/kv_cache.h"

#include <algorithm>

#include "kernels/common/paged_attention.h"

namespace sardonyx::generation {
namespace {

bool is_writable(const std::vector<std::shared_ptr<Tensor>>& pages, int64_t index) {
    return index < std::ssize(pages) && pages[index].use_count() == 1;
}

}  // namespace

KvCache::KvCache(CacheMemory& memory, bool is_long)
    : memory_(&memory), is_long_(is_long), pages_(memory.layout().page_groups.size()) {}

bool KvCache::can_rewind_to(int64_t length) const {
    const StepLayout& layout = memory_->layout();
    for (size_t group = 0; group < pages_.size() && length < length_; ++group) {
        if (pages_[group][first_page_seen(layout.page_groups[group], length)] == nullptr) {
            return false;
        }
    }
    return length == length_ || std::ranges::all_of(layout.carried, &CarriedCache::grows);
}

void KvCache::let_go_of_unused_pages() {
    for (size_t group = 0; group < pages_.size(); ++group) {
        pages_[group].resize(ceil_divide(length_, kPageTokens));
        const int64_t unseen = first_page_seen(memory_->layout().page_groups[group], length_) - 1;
        std::fill_n(pages_[group].begin(), std::max<int64_t>(unseen, 0), nullptr);
    }
}

size_t KvCache::bytes_to_reach(int64_t length) const {
    size_t bytes = std::max(memory_->carried_bytes(length), tensor_bytes_) - tensor_bytes_;
    for (size_t group = 0; group < pages_.size(); ++group) {
        for (int64_t index = length_ / kPageTokens; index * kPageTokens < length; ++index) {
            bytes += is_writable(pages_[group], index) ? 0 : memory_->layout().page_groups[group].page_bytes;
        }
    }
    return bytes;
}

void KvCache::reserve(int64_t length) {
    const StepLayout& layout = memory_->layout();
    for (size_t index = tensors.size(); index < layout.carried.size(); ++index) {
        tensors.emplace_back(layout.carried[index].type, layout.carried[index].empty_shape);
    }
    // The step itself makes a tensor larger.
    if (const size_t bytes = memory_->carried_bytes(length); bytes > tensor_bytes_) {
        tensor_charge_ = memory_->charge(bytes);
        tensor_bytes_ = bytes;
    }
    for (size_t group = 0; group < pages_.size(); ++group) {
        std::vector<std::shared_ptr<Tensor>>& pages = pages_[group];
        pages.resize(std::max(std::ssize(pages), ceil_divide(length, kPageTokens)));
        for (int64_t index = length_ / kPageTokens; index * kPageTokens < length; ++index) {
            if (!is_writable(pages, index)) {
                pages[index] = memory_->make_page(layout.page_groups[group].page_bytes, pages[index].get());
            }
        }
    }
}

}  // namespace sardonyx::generation
