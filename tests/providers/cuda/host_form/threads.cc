#include "tests/providers/cuda/host_form/threads.h"

#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/pooled_fixedsize_stack.hpp>
#include <cstring>
#include <exception>
#include <map>
#include <span>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): CUDA's names.
thread_local uint3 threadIdx;
thread_local uint3 blockIdx;
thread_local dim3 blockDim;
thread_local dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

namespace sardonyx::host_form {
namespace {

using boost::context::fiber;

constexpr size_t kWarp = std::tuple_size_v<Lanes>;
constexpr size_t kRowBytes = 16;
constexpr size_t kStackBytes = 64 << 10;
constexpr size_t kStaticBesideDynamic = 1 << 10;
constexpr size_t kStaticAlone = 48 << 10;

/// All ones are NaN in every type of float.
constexpr int kPoison = 0xFF;

void require(bool holds, const char* otherwise) {
    if (!holds) {
        throw KernelError(otherwise);
    }
}

bool is_row_aligned(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address) % kRowBytes == 0;
}

uint3 coordinates_of(size_t index, const dim3& sizes) {
    return {static_cast<unsigned>(index % sizes.x), static_cast<unsigned>(index / sizes.x % sizes.y),
            static_cast<unsigned>(index / sizes.x / sizes.y)};
}

size_t count_of(const dim3& sizes) {
    return size_t{sizes.x} * sizes.y * sizes.z;
}

struct Thread {
    enum class State : std::uint8_t { kReady, kWaitsForWarp, kWaitsForBlock, kReturned };

    struct Copy {
        void* destination;
        const void* source;
        size_t group;
    };

    uint3 index{};
    State state = State::kReady;
    void (*exchange)(const Lanes&) = nullptr;
    void* brought = nullptr;
    std::vector<Copy> copies;
    size_t groups = 0;
    bool has_waited = false;
    fiber scheduler;
    fiber own;

    void pause(State reason) {
        state = reason;
        scheduler = std::move(scheduler).resume();
    }
};

/// The static objects, then the dynamic memory, and then a margin that must stay as it is.
class SharedMemory {
public:
    explicit SharedMemory(size_t dynamic_bytes)
        : static_room_(dynamic_bytes > 0 ? kStaticBesideDynamic : kStaticAlone),
          end_(static_room_ + dynamic_bytes),
          rows_((end_ + kMarginBytes) / sizeof(Row) + 1) {
        std::memset(start(), kPoison, rows_.size() * sizeof(Row));
    }

    std::byte* dynamic() { return start() + static_room_; }

    std::byte* object(const void* key, size_t size) {
        const auto [entry, is_new] = offsets_.emplace(key, static_end_);
        static_end_ += is_new ? (size + kRowBytes - 1) / kRowBytes * kRowBytes : 0;
        require(static_end_ <= static_room_, "the kernel has too much static shared memory");
        return start() + entry->second;
    }

    bool holds_row(const std::byte* row) {
        return (row >= start() && row + kRowBytes <= start() + static_end_) ||
               (row >= dynamic() && row + kRowBytes <= start() + end_);
    }

    void end_block() {
        const auto is_untouched = [](const std::byte* margin, size_t size) {
            return std::all_of(margin, margin + size, [](std::byte value) { return value == std::byte{kPoison}; });
        };
        require(is_untouched(start() + end_, kMarginBytes) &&
                    is_untouched(start() + static_end_, std::min(kMarginBytes, static_room_ - static_end_)),
                "the kernel wrote beyond its shared memory");
        std::memset(start(), kPoison, static_end_);
        std::memset(dynamic(), kPoison, end_ - static_room_);
    }

private:
    static constexpr size_t kMarginBytes = 256;

    struct alignas(128) Row {
        std::array<std::byte, 128> bytes;
    };

    std::byte* start() { return reinterpret_cast<std::byte*>(rows_.data()); }

    size_t static_room_;
    size_t end_;
    std::vector<Row> rows_;
    std::map<const void*, size_t> offsets_;
    size_t static_end_ = 0;
};

/// The threads of one block after another.
class Block {
public:
    Block(const cuda::Grid& grid, const std::function<void()>& body)
        : memory(grid.shared_bytes), threads_(count_of(grid.threads)) {
        static thread_local const boost::context::pooled_fixedsize_stack kStacks(kStackBytes);
        for (size_t index = 0; index < threads_.size(); ++index) {
            Thread& thread = threads_[index];
            thread.index = coordinates_of(index, grid.threads);
            thread.own = fiber(std::allocator_arg, boost::context::pooled_fixedsize_stack(kStacks), [&](fiber&& from) {
                thread.scheduler = std::move(from);
                serve(thread, body);
                return std::move(thread.scheduler);
            });
        }
    }

    void run(bool backwards, bool is_last) {
        backwards_ = backwards;
        is_last_ = is_last;
        const size_t warps = (threads_.size() + kWarp - 1) / kWarp;
        for (auto held = Thread::State::kReturned; release(threads_, held); held = Thread::State::kWaitsForBlock) {
            for (size_t turn = 0; turn < warps; ++turn) {
                const size_t first = (backwards ? warps - 1 - turn : turn) * kWarp;
                run_warp(std::span(threads_).subspan(first, std::min(kWarp, threads_.size() - first)));
            }
        }
        memory.end_block();
    }

    [[nodiscard]] int lane() const { return static_cast<int>((running - threads_.data()) % kWarp); }

    SharedMemory memory;
    Thread* running = nullptr;

private:
    void serve(Thread& thread, const std::function<void()>& body) {
        while (true) {
            try {
                body();
                require(std::exchange(thread.has_waited, false), "a thread did not wait for the earlier kernels");
            } catch (const KernelError&) {
                error_ = std::current_exception();
            }
            thread.copies.clear();
            if (is_last_) {
                thread.state = Thread::State::kReturned;
                return;
            }
            thread.pause(Thread::State::kReturned);
        }
    }

    /// Lets the threads in that state go on. False if none can then run.
    static bool release(std::span<Thread> threads, Thread::State held) {
        bool has_any = false;
        for (Thread& thread : threads) {
            thread.state = thread.state == held ? Thread::State::kReady : thread.state;
            has_any |= thread.state == Thread::State::kReady;
        }
        return has_any;
    }

    /// Until all lanes have returned or wait for the block.
    void run_warp(std::span<Thread> warp) {
        while (true) {
            for (size_t turn = 0; turn < warp.size(); ++turn) {
                resume(warp[backwards_ ? warp.size() - 1 - turn : turn]);
            }
            const auto waiting = std::ranges::find(warp, Thread::State::kWaitsForWarp, &Thread::state);
            if (waiting == warp.end()) {
                return;
            }
            Lanes lanes{};
            for (size_t lane = 0; lane < warp.size(); ++lane) {
                if (warp[lane].state != Thread::State::kReturned) {
                    require(warp[lane].state == waiting->state && warp[lane].exchange == waiting->exchange,
                            "the lanes of a warp wait for different things");
                    lanes[lane] = warp[lane].brought;
                }
            }
            waiting->exchange(lanes);
            release(warp, Thread::State::kWaitsForWarp);
        }
    }

    void resume(Thread& thread) {
        if (thread.state == Thread::State::kReady) {
            running = &thread;
            threadIdx = thread.index;
            thread.own = std::move(thread.own).resume();
        }
        if (error_) {
            std::rethrow_exception(error_);
        }
    }

    bool backwards_ = false;
    bool is_last_ = false;
    std::exception_ptr error_;
    std::vector<Thread> threads_;
};

thread_local Block* block = nullptr;

}  // namespace

void run_grid(const cuda::Grid& grid, const std::function<void()>& thread) {
    Block threads(grid, thread);
    block = &threads;
    gridDim = grid.blocks;
    blockDim = grid.threads;
    // Going backwards shows up a block that counts on an earlier one.
    for (size_t index = count_of(grid.blocks); index-- > 0;) {
        blockIdx = coordinates_of(index, grid.blocks);
        threads.run(index % 2 == 0, index == 0);
    }
    block = nullptr;
}

int lane() {
    return block->lane();
}

void wait_for_block() {
    block->running->pause(Thread::State::kWaitsForBlock);
}

void wait_for_warp(void (*exchange)(const Lanes&), void* brought) {
    block->running->exchange = exchange;
    block->running->brought = brought;
    block->running->pause(Thread::State::kWaitsForWarp);
}

std::byte* static_memory(const void* key, size_t size) {
    return block->memory.object(key, size);
}

std::byte* dynamic_memory() {
    return block->memory.dynamic();
}

void require_shared_row(const void* address) {
    require(is_row_aligned(address), "an address in shared memory is misaligned");
    require(block->memory.holds_row(static_cast<const std::byte*>(address)), "an address is not in shared memory");
}

void start_copy(void* destination, const void* source) {
    require_shared_row(destination);
    require(is_row_aligned(source), "the source of a copy is misaligned");
    std::memset(destination, kPoison, kRowBytes);
    block->running->copies.push_back({destination, source, block->running->groups});
}

void end_copy_group() {
    ++block->running->groups;
}

void finish_copy_groups(size_t pending) {
    static constexpr std::array<std::byte, kRowBytes> kZeros{};
    Thread& thread = *block->running;
    const auto is_due = [&](const Thread::Copy& copy) { return copy.group + pending < thread.groups; };
    const auto end = std::ranges::find_if_not(thread.copies, is_due);
    for (const Thread::Copy& copy : std::span(thread.copies.begin(), end)) {
        std::memcpy(copy.destination, copy.source != nullptr ? copy.source : kZeros.data(), kRowBytes);
    }
    thread.copies.erase(thread.copies.begin(), end);
}

void note_wait_for_earlier_kernels() {
    block->running->has_waited = true;
}

}  // namespace sardonyx::host_form
