#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

// How a run stops inside an operator. `ThreadPool::parallel_for` passes checkpoints between its items, so a kernel
// needs these only where one item, or a loop of its own, can take more than a few milliseconds.

namespace sardonyx {

/// About a millisecond even where a cost was guessed much too low, and thousands of times what a check takes.
inline constexpr std::int64_t kCyclesPerCheck = 1 << 20;

/// Notes that the thread has done roughly this much work. Whenever enough has added up, it throws if the thread's run
/// must stop.
void checkpoint(std::int64_t cycles);

/// For loops whose turns are so short that a call in each would show.
class CheckpointCounter {
public:
    void add(std::int64_t cycles) {
        cycles_ += cycles;
        if (cycles_ >= kCyclesPerCheck) [[unlikely]] {
            checkpoint(std::exchange(cycles_, 0));
        }
    }

    /// The same order, for a sort that can then be stopped.
    template <typename Less>
    auto counting(Less less) {
        return [this, less](const auto& left, const auto& right) {
            add(kCyclesPerComparison);
            return less(left, right);
        };
    }

private:
    static constexpr std::int64_t kCyclesPerComparison = 16;

    std::int64_t cycles_ = 0;
};

/// Calls `body(begin, end)` for stretches that cover [0, count) in order, with a checkpoint between each two.
template <typename Body>
void for_each_stretch(std::int64_t count, std::int64_t item_cost, const Body& body) {
    const std::int64_t length = std::max<std::int64_t>(kCyclesPerCheck / item_cost, 1);
    for (std::int64_t begin = 0; begin < count; begin += length) {
        if (begin > 0) {
            checkpoint(kCyclesPerCheck);
        }
        body(begin, std::min(begin + length, count));
    }
}

/// The same with `body(index)` for each item, in a loop that the compiler can still vectorise.
template <typename Body>
void stoppable_for(std::int64_t count, std::int64_t item_cost, const Body& body) {
    for_each_stretch(count, item_cost, [&](std::int64_t begin, std::int64_t end) {
        for (std::int64_t index = begin; index < end; ++index) {
            body(index);
        }
    });
}

/// `memcpy`, `resize` and `memset` for blocks of any size. Touching gigabytes of new pages takes seconds.
inline void copy_bytes(const void* source, void* destination, std::size_t size) {
    for_each_stretch(static_cast<std::int64_t>(size), 1, [&](std::int64_t begin, std::int64_t end) {
        std::memcpy(static_cast<std::byte*>(destination) + begin, static_cast<const std::byte*>(source) + begin,
                    end - begin);
    });
}

template <typename Vector>
void resize_in_stretches(Vector& elements, std::int64_t size) {
    elements.reserve(size);
    for_each_stretch(size, sizeof(elements[0]),
                     [&](std::int64_t /*begin*/, std::int64_t end) { elements.resize(end); });
}

inline void zero_bytes(void* destination, std::size_t size) {
    for_each_stretch(static_cast<std::int64_t>(size), 1, [&](std::int64_t begin, std::int64_t end) {
        std::memset(static_cast<std::byte*>(destination) + begin, 0, end - begin);
    });
}

}  // namespace sardonyx
