#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

/// Keeps the few values that were used most recently. Any thread may use it.
template <typename Key, typename Item>
class RecentCache {
public:
    static constexpr std::size_t kCapacity = 16;

    /// Null if there is none.
    std::shared_ptr<Item> find(const Key& key) {
        const std::lock_guard lock(mutex_);
        const auto entry = std::ranges::find(entries_, key, &Entry::key);
        if (entry == entries_.end()) {
            return nullptr;
        }
        std::shared_ptr<Item> item = entry->item.lock();
        if (item != nullptr) {
            std::rotate(entries_.begin(), entry, entry + 1);
        } else {
            entries_.erase(entry);
        }
        return item;
    }

    bool is_empty() {
        const std::lock_guard lock(mutex_);
        return entries_.empty();
    }

    void insert(const Key& key, const std::shared_ptr<Item>& item) { add({key, item, item}); }

    /// The item is found only for as long as something else keeps it.
    void insert_weakly(const Key& key, const std::shared_ptr<Item>& item) { add({key, item, nullptr}); }

private:
    struct Entry {
        Key key;
        std::weak_ptr<Item> item;
        std::shared_ptr<Item> ownership;
    };

    void add(Entry entry) {
        const std::lock_guard lock(mutex_);
        if (entries_.size() == kCapacity) {
            entries_.pop_back();
        }
        entries_.insert(entries_.begin(), std::move(entry));
    }

    ForkSafeMutex mutex_;
    std::vector<Entry> entries_;  // The most recent first.
};

}  // namespace sardonyx
