#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace sardonyx {

/// What the rewrites have done, and left undone.
struct Tally {
    /// How often each has applied. One that was tried in vain is listed with zero.
    std::map<std::string_view, int> counts;

    /// If it is there, it collects the reasons for which rules have refused matches.
    std::optional<std::set<std::string>> refusals;

    int& operator[](std::string_view rewrite) { return counts[rewrite]; }
};

}  // namespace sardonyx
