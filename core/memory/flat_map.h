#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

namespace sardonyx {

/// A hash map for tables with an entry for each node or weight. Entries lie in the order of insertion, keep their
/// addresses, and are never erased.
///
/// `std::unordered_map` follows several pointers into the heap for each look-up, and frees its entries in scattered
/// order. Once a graph outgrew the cache, that made the time for each of its nodes grow too. Here a look-up reads one
/// slot of 8 bytes, and then only the entry that it wants.
template <typename Key, typename Value, typename Hash = std::hash<Key>, typename Equal = std::equal_to<>>
class FlatMap {
public:
    struct Entry {
        Key key;
        Value value;
    };

    [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }

    /// Null if there is no such key.
    [[nodiscard]] const Value* find(const Key& key) const {
        const std::uint32_t number = slots_.empty() ? 0 : slots_[position_of(key, hash_of(key))].number;
        return number != 0 ? &entries_[number - 1].value : nullptr;
    }

    /// The key's value, and whether the key is new. Only then is a value made from the arguments.
    template <typename... Arguments>
    std::pair<Value&, bool> try_emplace(const Key& key, Arguments&&... arguments) {
        if (2 * entries_.size() >= slots_.size()) {
            grow();
        }
        const std::uint32_t hash = hash_of(key);
        Slot& slot = slots_[position_of(key, hash)];
        if (slot.number != 0) {
            return {entries_[slot.number - 1].value, false};
        }
        entries_.push_back({key, Value{std::forward<Arguments>(arguments)...}});
        slot = {hash, static_cast<std::uint32_t>(entries_.size())};
        return {entries_.back().value, true};
    }

    Value& operator[](const Key& key) { return try_emplace(key).first; }

private:
    struct Slot {
        std::uint32_t hash = 0;
        std::uint32_t number = 0;  // Of its entry, counted from one. Zero if the slot is free.
    };

    /// Fibonacci hashing, since the standard hash of a pointer or an integer is that number itself.
    static std::uint32_t hash_of(const Key& key) {
        constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
        return static_cast<std::uint32_t>(Hash()(key) * kGoldenRatio >> 32);
    }

    /// The key's slot, or else the free one where it belongs.
    [[nodiscard]] std::size_t position_of(const Key& key, std::uint32_t hash) const {
        return probe(slots_, hash, [&](const Slot& slot) {
            return slot.hash == hash && Equal()(entries_[slot.number - 1].key, key);
        });
    }

    template <typename Matches>
    static std::size_t probe(const std::vector<Slot>& slots, std::uint32_t hash, const Matches& matches) {
        std::size_t position = hash * slots.size() >> 32;
        while (slots[position].number != 0 && !matches(slots[position])) {
            position = (position + 1) & (slots.size() - 1);
        }
        return position;
    }

    void grow() {
        constexpr std::size_t kFewestSlots = 16;
        std::vector<Slot> grown(std::max(2 * slots_.size(), kFewestSlots));
        for (const Slot& slot : slots_) {
            if (slot.number != 0) {
                grown[probe(grown, slot.hash, [](const Slot& /*taken*/) { return false; })] = slot;
            }
        }
        slots_ = std::move(grown);
    }

    std::deque<Entry> entries_;
    std::vector<Slot> slots_;  // A power of two of them, at most half taken.
};

}  // namespace sardonyx
