#pragma once

#include <map>
#include <string_view>

namespace sardonyx {

/// How often each rewrite has applied. A rewrite that was tried in vain is listed with zero.
using Tally = std::map<std::string_view, int>;

}  // namespace sardonyx
