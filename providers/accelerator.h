#pragma once

#include <memory>
#include <optional>

#include "allocators/allocator.h"
#include "core/function_ref.h"
#include "providers/kernel.h"

// What a provider with memory of its own gives the runtime. The runtime plans, pools and copies; the provider knows
// how.

namespace sardonyx {

/// Work that was queued once and can be queued again in one call, with the same addresses.
class Recording {
public:
    virtual ~Recording() = default;

    /// Queues the work on the stream that recorded it.
    virtual void replay() = 0;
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

    /// Records, without running it, what the routines that `enqueue` executes put on this stream. Null if it cannot.
    /// The recording may be destroyed on any thread, and always before the stream.
    virtual std::unique_ptr<Recording> record(FunctionRef<void()> /*enqueue*/) { return nullptr; }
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
