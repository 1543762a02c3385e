#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <span>

#include "allocators/allocator.h"
#include "core/function_ref.h"
#include "providers/kernel.h"

// What a provider with memory of its own gives the runtime. The runtime plans, pools and copies; the provider knows
// how.

namespace sardonyx {

/// Describes work that may come again, so that a stream can learn to queue it in fewer calls.
struct Submission {
    /// Work of one origin is often alike. It is only compared.
    const void* origin;

    /// Not empty. Work of one origin and identity is the very same, with the same addresses.
    std::span<const std::uint64_t> identity;
};

/// When a device worked on something, by the host's clock.
struct Interval {
    std::chrono::steady_clock::time_point start;
    std::chrono::steady_clock::time_point end;
};

/// A queue of work on a device, which runs in order but maybe later. Each concurrent run has one of its own.
class Stream {
public:
    virtual ~Stream() = default;

    /// Is called before a thread uses the stream, and after the memory that the work will write has been allocated. The
    /// work then follows what other libraries have queued, which may write its inputs or read that memory's last
    /// contents.
    virtual void activate() {}

    /// Threads that may share the host's part of large copies, until the next `activate`.
    virtual void lend(ThreadPool& /*pool*/) {}

    // The host's memory must be left alone until the next `synchronize`.
    virtual void upload(const void* host, void* device, size_t size) = 0;
    virtual void download(const void* device, void* host, size_t size) = 0;
    virtual void copy(const void* source, void* destination, size_t size) = 0;

    /// Waits for everything queued, and then throws for any of it that failed, such as an index out of range.
    virtual void synchronize() = 0;

    /// Has the effect of calling `enqueue`, which only executes routines on this stream. It may call it several times,
    /// or not at all.
    virtual void submit(const Submission& /*submission*/, FunctionRef<void()> enqueue) { enqueue(); }

    /// Calls `enqueue` with each index of `intervals`, synchronises, and tells when the work of each call ran.
    virtual void time(std::span<Interval> intervals, FunctionRef<void(size_t index)> enqueue) {
        synchronize();
        for (size_t index = 0; index < intervals.size(); ++index) {
            intervals[index].start = std::chrono::steady_clock::now();
            enqueue(index);
            synchronize();
            intervals[index].end = std::chrono::steady_clock::now();
        }
    }
};

/// What a device does in a second at the most. A multiplication and an addition are two operations.
struct DeviceLimits {
    double bytes = 0;
    double float32_operations = 0;
    double float16_operations = 0;
    double int8_operations = 0;
};

/// A device. As an allocator it gives plain device memory, which the runtime puts an arena on.
class Accelerator : public Allocator {
public:
    [[nodiscard]] virtual Device device() const = 0;
    [[nodiscard]] virtual std::unique_ptr<Stream> make_stream() = 0;

    /// Waits for all the work that the process has queued on the device, through any library.
    virtual void synchronize() {}

    [[nodiscard]] virtual std::optional<DeviceLimits> limits() const { return std::nullopt; }

    /// Copies input 0 to the output. They have one shape and type. The source may have any strides, even zero or
    /// negative ones, and the destination is dense in some layout.
    [[nodiscard]] virtual Routine strided_copy(const Geometry& source, const Geometry& destination) const = 0;
};

}  // namespace sardonyx
