#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "sardonyx/session.h"

// Later releases may add fields at the end of these structs. So set and read them by name.

namespace sardonyx {

struct BatcherOptions {
    /// The most rows, along the first axis, of the requests that run together. With 1, none do.
    int max_batch = 32;

    // The most requests that wait, and the most bytes in their inputs. One request may always wait.
    int max_queue = 256;
    std::size_t max_queued_bytes = std::size_t{512} << 20;
};

struct BatcherStatistics {
    std::uint64_t queued = 0;
    std::uint64_t runs = 0;
    std::uint64_t requests = 0;  ///< That those runs served.
};

/// A session with a queue. Requests that are waiting at the same time run as one batch, where the graph shows that this
/// cannot mix their results. None ever waits for company. Any thread may use it, and copies refer to the same batcher.
class SARDONYX_API Batcher {
public:
    explicit Batcher(const std::filesystem::path& model, const BatcherOptions& options = {},
                     const SessionOptions& session_options = {},
                     const Environment& environment = Environment::default_environment());

    Batcher(const Batcher&) = default;
    Batcher& operator=(const Batcher&) = default;
    ~Batcher() = default;

    /// Queues a run as `Session::run_async` does, or returns false if the queue is full. The callback gets what the
    /// request would have got alone, up to rounding: its outputs, its own error, or `kCancelled` once it is stopped.
    [[nodiscard]] bool submit(std::vector<NamedValue> inputs, std::vector<std::string> output_names,
                              RunCallback callback, std::stop_token stop = {}) const;

    /// Why requests can only take turns. It is empty if they are batched.
    [[nodiscard]] const std::string& obstacle() const noexcept;

    /// Whether texts of different lengths share a batch too.
    [[nodiscard]] bool pads() const noexcept;

    [[nodiscard]] BatcherStatistics statistics() const;
    [[nodiscard]] const Session& session() const noexcept;

private:
    class State;

    std::shared_ptr<State> state_;
};

}  // namespace sardonyx
