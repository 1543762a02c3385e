#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

struct CUstream_st;

// Work for the device. It is planned once for its shapes, and then queued any number of times for some addresses.

namespace sardonyx::cuda {

using std::int64_t;
using std::size_t;

class CudnnHandle;

/// What a kernel can find wrong with its data. It then skips the element, and the stream throws at the end of the run.
enum class Fault : std::uint8_t { kNone, kIndex, kDivisionByZero, kRotaryPosition, kCacheLength };

/// A fault in the low byte, and the number that caused it above. Being one word, it stays whole when threads race.
using FaultWord = int64_t;
inline constexpr int kFaultBits = 8;

inline constexpr size_t kMaxInputs = 9;

/// Where the first elements are on the device. An omitted input is null.
struct Addresses {
    std::array<const void*, kMaxInputs> inputs{};
    void* output = nullptr;
    std::byte* scratch = nullptr;
    FaultWord* fault = nullptr;

    /// The same scratch memory and fault word, with other operands.
    [[nodiscard]] Addresses with(const std::array<const void*, kMaxInputs>& other_inputs, void* other_output) const {
        return {other_inputs, other_output, scratch, fault};
    }
};

struct Queue {
    CUstream_st* stream;
    CudnnHandle& cudnn;
    size_t shared_memory_limit;  ///< For one block, in bytes.
};

struct Job {
    std::function<void(const Addresses&, const Queue&)> run;
    size_t scratch_size = 0;

    /// Makes room at the end of the scratch memory, and returns its offset.
    size_t reserve(size_t bytes);
};

/// Queues a kernel of `kernels/cuda/device`. Those have a number of `tasks`, and a call operator that does one. A
/// kernel with a `team` gives each task to that many threads, and any other to one. The `.cu` files list them all.
template <typename Work>
void launch(const Work& work, const Addresses& addresses, const Queue& queue);

template <typename Work>
Job job_of(const Work& work) {
    return {[work](const Addresses& addresses, const Queue& queue) { launch(work, addresses, queue); }};
}

/// The scratch memory that a library needs for a workspace, which has to be aligned more strictly.
size_t workspace_room(size_t workspace_size);
void* workspace_in(std::byte* scratch);

}  // namespace sardonyx::cuda
