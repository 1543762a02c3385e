#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace sardonyx {

/// The number by which the system's tools know the calling thread.
int current_thread_id();

/// The processors that the calling thread may run on, which the threads that it starts inherit.
std::vector<int> allowed_processors();

/// How many forks lie between this process and the one that first asked.
int fork_depth();

/// The host's memory, whatever the process may use of it.
std::size_t physical_memory_bytes();

/// The most host memory that this process has had resident. Nothing if the system does not say.
std::optional<std::size_t> peak_resident_bytes();

}  // namespace sardonyx
