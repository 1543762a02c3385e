#pragma once

namespace sardonyx {

/// How a scan along an axis forms its running results.
struct Accumulation {
    bool multiplies;
    bool exclusive;
    bool reverse;
};

}  // namespace sardonyx
