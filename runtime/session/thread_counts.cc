#include "runtime/session/thread_counts.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "core/fail.h"
#include "core/platform/cpu_features.h"
#include "core/platform/process.h"

namespace sardonyx {
namespace {

/// The pools of the sessions that set no thread count, each for as long as one of them lives.
class DefaultPools {
public:
    std::shared_ptr<ThreadPool> get(int threads, int runners, std::chrono::microseconds spin) {
        const Key key{threads, runners, spin, allowed_processors()};
        if (std::shared_ptr<ThreadPool> pool = find_or_keep(key, nullptr)) {
            return pool;
        }
        // A pool is made and destroyed outside the lock, because that would wait for a fork that waits for the lock.
        const auto retire = [this](const ThreadPool* pool) {
            std::default_delete<const ThreadPool>()(pool);
            const std::lock_guard lock(mutex_);
            std::erase_if(pools_, [](const auto& entry) { return entry.second.expired(); });
        };
        return find_or_keep(key, {std::make_unique<ThreadPool>(threads, runners, spin).release(), retire});
    }

private:
    using Key = std::tuple<int, int, std::chrono::microseconds, std::vector<int>>;

    std::shared_ptr<ThreadPool> find_or_keep(const Key& key, const std::shared_ptr<ThreadPool>& fresh) {
        const std::lock_guard lock(mutex_);
        const auto entry = pools_.find(key);
        if (std::shared_ptr<ThreadPool> known = entry != pools_.end() ? entry->second.lock() : nullptr) {
            return known;
        }
        if (fresh != nullptr) {
            pools_[key] = fresh;
        }
        return fresh;
    }

    ForkSafeMutex mutex_;
    std::map<Key, std::weak_ptr<ThreadPool>> pools_;
};

}  // namespace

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
    // Never destroyed, so that a session may be made while the process exits.
    static auto* const kDefaultPools = new DefaultPools();
    return intra_op > 0 ? std::make_shared<ThreadPool>(threads, runners, spin)
                        : kDefaultPools->get(threads, runners, spin);
}

}  // namespace sardonyx
