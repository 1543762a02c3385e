#pragma once

#include <vector_types.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/function_ref.h"

struct CUstream_st;

namespace sardonyx::cuda {

using std::int64_t;
using std::size_t;

class CudnnHandle;

/// What a kernel can find wrong with its data. It then skips the element, and the stream throws at the end of the run.
enum class Fault : std::uint8_t {
    kNone,
    kIndex,
    kDivisionByZero,
    kRotaryPosition,
    kCacheLength,
    kSequenceLength,
    kWindowStart,
    kImageIndex,
};

/// A fault in the low byte, and the number that caused it above. Being one word, it stays whole when threads race.
using FaultWord = int64_t;
inline constexpr int kFaultBits = 8;

inline constexpr size_t kMaxInputs = 12;

/// Where the first elements are on the device. An omitted operand is null.
struct Addresses {
    std::array<const void*, kMaxInputs> inputs{};
    void* output = nullptr;
    std::byte* scratch = nullptr;
    FaultWord* fault = nullptr;
    std::array<void*, 3> further_outputs{};

    /// The same scratch memory and fault word, with other operands.
    [[nodiscard]] Addresses with(const std::array<const void*, kMaxInputs>& other_inputs, void* other_output) const {
        return {other_inputs, other_output, scratch, fault};
    }
};

/// What a block may have on every GPU that is supported. sm_86, sm_89 and sm_120 have no more.
inline constexpr size_t kMaxSharedBytes = 99 << 10;

struct Grid {
    dim3 blocks;  ///< Up to 65,535 along y and z.
    dim3 threads;
    size_t shared_bytes = 0;  ///< For `dynamic_shared`.
};

/// A call of `function(kernel, addresses)` by every thread of a grid.
struct Launch {
    const void* function;
    Grid grid;
    std::span<const std::byte> kernel;
    const Addresses& addresses;
};

/// Memory around a job's operands, which lets it round a size up so that nearby sizes queue the very same work.
struct Slack {
    /// All of this may be read, though what lies past an operand is garbage. It includes the scratch memory.
    std::span<const std::byte> readable;

    /// The first output, and what lies behind it that nothing else uses. Empty if there is no such room.
    std::span<std::byte> writable;
};

/// All work for the device goes through here, so that it can be run, recorded, or compared with a recording.
class Queue {
public:
    virtual ~Queue() = default;

    virtual void launch(const Launch& launch) = 0;

    /// Work of a library. Two calls with the same `identity`, which includes the addresses, must queue the same work.
    virtual void call(std::span<const std::uint64_t> identity, FunctionRef<void(CUstream_st*)> enqueue) = 0;

    virtual CudnnHandle& cudnn() = 0;

    /// For the job that is being queued.
    [[nodiscard]] const Slack& slack() const { return slack_; }
    void set_slack(const Slack& slack) { slack_ = slack; }

private:
    Slack slack_;
};

/// For the identity of a call: a number that nothing else in the process gets, and an address.
inline std::uint64_t new_serial() {
    static std::atomic<std::uint64_t> last;
    return ++last;
}

inline std::uint64_t word_of(const void* address) {
    return reinterpret_cast<std::uintptr_t>(address);
}

}  // namespace sardonyx::cuda
