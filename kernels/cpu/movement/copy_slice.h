#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace sardonyx::cpu {

/// `memcpy` without a call for short sizes: two moves that may overlap cover any size between theirs and twice that.
[[gnu::always_inline]] inline void copy_slice(std::byte* destination, const std::byte* source, std::int64_t size) {
    const auto copy_both_ends = [=]<std::size_t kSize>(std::integral_constant<std::size_t, kSize> /*size*/) {
        std::memcpy(destination, source, kSize);
        std::memcpy(destination + size - kSize, source + size - kSize, kSize);
    };
    if (size == 4) {
        std::memcpy(destination, source, 4);
    } else if (size >= 8 && size <= 16) {
        copy_both_ends(std::integral_constant<std::size_t, 8>());
    } else if (size > 16 && size <= 32) {
        copy_both_ends(std::integral_constant<std::size_t, 16>());
    } else if (size > 32 && size <= 64) {
        copy_both_ends(std::integral_constant<std::size_t, 32>());
    } else if (size == 1) {
        *destination = *source;
    } else {
        std::memcpy(destination, source, size);
    }
}

}  // namespace sardonyx::cpu
