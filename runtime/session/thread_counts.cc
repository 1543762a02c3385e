#include "runtime/session/thread_counts.h"

#include <algorithm>

#include "core/fail.h"
#include "core/platform/cpu_features.h"

namespace sardonyx {

int checked_thread_count(int count) {
    constexpr int kMaxThreads = 4096;
    require(count >= 0 && count <= kMaxThreads, "the number of threads must be from 0 to {}, not {}", kMaxThreads,
            count);
    return count;
}

std::shared_ptr<ThreadPool> make_thread_pool(int intra_op, int inter_op, std::chrono::microseconds spin) {
    const int threads = intra_op > 0 ? intra_op : available_cores();
    int runners = inter_op > 0 ? inter_op : threads;
    if (runners > threads) {
        runners = std::clamp(available_cores(), threads, runners);
    }
    return std::make_shared<ThreadPool>(threads, runners, spin);
}

}  // namespace sardonyx
