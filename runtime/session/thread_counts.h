#pragma once

#include <chrono>
#include <memory>

#include "core/threading/thread_pool.h"

namespace sardonyx {

inline constexpr std::chrono::microseconds kLongestSpin = std::chrono::seconds(60);

/// Returns `count`, or throws if no user could mean it.
int checked_thread_count(int count);

/// A count of zero is the default. Inter-op work never gets more threads than the machine or the intra-op count allows.
/// All who leave the intra-op count to the default, and agree on the rest, get the same pool.
std::shared_ptr<ThreadPool> make_thread_pool(int intra_op, int inter_op, std::chrono::microseconds spin);

}  // namespace sardonyx
