#pragma once

#include <cstdint>

namespace sardonyx {

/// The keys from `begin` up to but not including `end`.
struct KeyRange {
    std::int64_t begin = 0;
    std::int64_t end = 0;

    [[nodiscard]] constexpr bool empty() const { return begin >= end; }
    [[nodiscard]] constexpr std::int64_t size() const { return end - begin; }
    [[nodiscard]] constexpr bool contains(std::int64_t key) const { return key >= begin && key < end; }

    [[nodiscard]] constexpr bool covers(KeyRange other) const {
        return other.empty() || (begin <= other.begin && end >= other.end);
    }

    /// The keys that are in both. If there are none, both ends are zero.
    [[nodiscard]] constexpr KeyRange within(KeyRange other) const {
        const KeyRange both{begin > other.begin ? begin : other.begin, end < other.end ? end : other.end};
        return both.empty() ? KeyRange() : both;
    }

    /// The shortest range that covers both.
    [[nodiscard]] constexpr KeyRange hull(KeyRange other) const {
        if (empty() || other.empty()) {
            return empty() ? other : *this;
        }
        return {begin < other.begin ? begin : other.begin, end > other.end ? end : other.end};
    }
};

/// Which keys a query may see, by where it stands among them. Causal attention looks zero keys ahead.
struct KeyWindow {
    /// Beyond any key, yet a few such distances add up without overflow.
    static constexpr std::int64_t kUnbounded = std::int64_t{1} << 60;

    std::int64_t behind = kUnbounded;  ///< How many keys before the query's own position.
    std::int64_t ahead = kUnbounded;

    /// Whether `ahead` leaves out the last query, which then sees all later keys too.
    bool last_sees_all = false;

    [[nodiscard]] constexpr bool is_bounded() const { return behind < kUnbounded || ahead < kUnbounded; }

    /// The first of the `queries` stands at `first_position`, which may be negative. The result may reach beyond the
    /// keys.
    [[nodiscard]] constexpr KeyRange seen_by(std::int64_t query, std::int64_t queries,
                                             std::int64_t first_position) const {
        constexpr std::int64_t kFarthest = kUnbounded / 2;
        const std::int64_t capped = first_position < kFarthest ? first_position : kFarthest;
        const std::int64_t position = (capped > -kFarthest ? capped : -kFarthest) + query;
        return {position - behind, last_sees_all && query == queries - 1 ? kUnbounded : position + ahead + 1};
    }
};

}  // namespace sardonyx
