#pragma once

#include <atomic>
#include <limits>
#include <set>
#include <string>

#include "runtime/session/settings.h"

namespace sardonyx {

inline constexpr Device kDeferredDevice{Device::Kind::kCuda, 7};

/// What a test sets on the device and sees of it.
struct DevicePanel {
    std::set<std::string, std::less<>> refused_operators;
    std::atomic<size_t> capacity = std::numeric_limits<size_t>::max();

    std::atomic<size_t> bytes_in_use = 0;
    std::atomic<int> allocations = 0;
    std::atomic<int> streams = 0;
    std::atomic<int> uploads = 0;
    std::atomic<int> downloads = 0;
    std::atomic<int> copies = 0;
    std::atomic<int> waits = 0;
    std::atomic<int> replays = 0;
};

/// A provider that runs the CPU's kernels as a device would. Its addresses fault on the host, and nothing happens
/// before a stream is synchronised.
ProviderRequest deferred_device(DevicePanel& panel);

}  // namespace sardonyx
