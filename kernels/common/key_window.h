#pragma once

#include <cstdint>

namespace sardonyx {

/// Which keys a query may see, by where it stands among them.
struct KeyWindow {
    /// Beyond any key, yet a few such distances add up without overflow.
    static constexpr std::int64_t kUnbounded = std::int64_t{1} << 60;

    /// It may reach beyond the keys, and is empty unless `begin` is below `end`.
    struct Range {
        std::int64_t begin;
        std::int64_t end;
    };

    std::int64_t behind = kUnbounded;  ///< How many keys before the query's own position.
    std::int64_t ahead = kUnbounded;

    /// Whether `ahead` leaves out the last query, which then sees all later keys too.
    bool last_sees_all = false;

    [[nodiscard]] constexpr bool is_bounded() const { return behind < kUnbounded || ahead < kUnbounded; }

    /// The first of the `queries` stands at `first_position`, which may be negative.
    [[nodiscard]] constexpr Range seen_by(std::int64_t query, std::int64_t queries, std::int64_t first_position) const {
        constexpr std::int64_t kFarthest = kUnbounded / 2;
        const std::int64_t capped = first_position < kFarthest ? first_position : kFarthest;
        const std::int64_t position = (capped > -kFarthest ? capped : -kFarthest) + query;
        return {position - behind, last_sees_all && query == queries - 1 ? kUnbounded : position + ahead + 1};
    }
};

}  // namespace sardonyx
