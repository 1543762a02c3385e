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

    /// The most recent first.
    std::vector<std::shared_ptr<Item>> items() {
        std::vector<std::shared_ptr<Item>> alive;
        alive.reserve(kCapacity);
        const std::lock_guard lock(mutex_);
        for (const Entry& entry : entries_) {
            if (std::shared_ptr<Item> item = entry.item.lock()) {
                alive.push_back(std::move(item));
            }
        }
        return alive;
    }

    /// An item that is held `weakly` is found only for as long as something else keeps it.
    void insert(const Key& key, const std::shared_ptr<Item>& item, bool weakly = false) {
        Entry entry{key, item, weakly ? nullptr : item};
        Entry dropped;  // Destroying an item may take other locks, so that comes after this one is released.
        const std::lock_guard lock(mutex_);
        if (entries_.size() == kCapacity) {
            dropped = std::move(entries_.back());
            entries_.pop_back();
        }
        entries_.insert(entries_.begin(), std::move(entry));
    }

private:
    struct Entry {
        Key key;
        std::weak_ptr<Item> item;
        std::shared_ptr<Item> ownership;
    };

    ForkSafeMutex mutex_;
    std::vector<Entry> entries_;  // The most recent first.
};

}  // namespace sardonyx
