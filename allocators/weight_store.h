#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/aligned_memory.h"

namespace sardonyx {

/// Holds a session's weights for as long as the session lives. They lie side by side in the order of first use, on
/// huge pages once there are enough of them, because every run streams through them all.
class WeightStore {
public:
    /// Zeroed, and aligned to `kAlignment`.
    std::span<std::byte> allocate_bytes(std::size_t size);

    template <typename T>
    std::span<T> allocate(std::size_t count) {
        return {reinterpret_cast<T*>(allocate_bytes(count * sizeof(T)).data()), count};
    }

private:
    std::vector<Pages> regions_;
    std::span<std::byte> unused_;
    std::size_t used_ = 0;
};

}  // namespace sardonyx
