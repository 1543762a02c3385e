#pragma once

#include <cstddef>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"

namespace sardonyx::cpu {

/// Cuts arrays out of scratch memory, each on cache lines of its own. Without memory it only measures them.
class Workspace {
public:
    explicit Workspace(std::byte* memory = nullptr) : memory_(memory) {}

    template <typename T = float>
    T* take(int64_t rows, int64_t columns = 1) {
        T* const array = memory_ != nullptr ? reinterpret_cast<T*>(memory_ + size_) : nullptr;
        const int64_t bytes = checked_multiply<int64_t>(checked_multiply(rows, columns), sizeof(T));
        size_ = checked_add(size_, round_up(bytes, static_cast<int64_t>(kAlignment)));
        return array;
    }

    [[nodiscard]] int64_t size() const { return size_; }

private:
    std::byte* memory_;
    int64_t size_ = 0;
};

}  // namespace sardonyx::cpu
