#pragma once

#include <cstdint>

namespace sardonyx {

/// How Pack stores codes: `size` of them make the digits of one number, lowest first, which takes `bits` bits.
struct DigitGroups {
    std::int64_t radix;
    std::int64_t size;
    std::int64_t bits;
};

}  // namespace sardonyx
