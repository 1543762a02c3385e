#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace sardonyx::cpu {

/// Bytes in memory, for a library that reads files through callbacks.
struct ByteStream {
    std::span<const uint8_t> bytes;
    uint64_t position = 0;  ///< It may be past the end.

    /// Returns how many bytes there were to read.
    size_t read(void* destination, size_t wanted) {
        const auto rest = bytes.subspan(std::min<uint64_t>(position, bytes.size()));
        const size_t count = std::min(wanted, rest.size());
        std::copy_n(rest.begin(), count, static_cast<uint8_t*>(destination));
        position += count;
        return count;
    }
};

}  // namespace sardonyx::cpu
