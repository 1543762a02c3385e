#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {

/// Bytes in memory, for a library that reads files through callbacks.
struct ByteStream {
    std::span<const uint8_t> bytes;
    uint64_t position = 0;  ///< It may be past the end.

    /// Returns how many bytes there were to read. No exception may pass through the library, so for a run that must
    /// stop the file ends here, and the next checkpoint throws again.
    size_t read(void* destination, size_t wanted) noexcept {
        try {
            checkpoint(kCyclesPerCheck);
        } catch (...) {
            return 0;
        }
        const auto rest = bytes.subspan(std::min<uint64_t>(position, bytes.size()));
        const size_t count = std::min(wanted, rest.size());
        std::copy_n(rest.begin(), count, static_cast<uint8_t*>(destination));
        position += count;
        return count;
    }
};

}  // namespace sardonyx::cpu
