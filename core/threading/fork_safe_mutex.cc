#include "core/threading/fork_safe_mutex.h"

#include <pthread.h>

#include <algorithm>
#include <thread>

namespace sardonyx {
namespace {

struct Registry {
    std::mutex mutex;
    std::list<std::mutex*> members;
};

Registry& registry();

/// Members nest in orders that are not known here, so this takes all of them or none, and tries again.
void lock_all() {
    Registry& all = registry();
    while (true) {
        all.mutex.lock();
        const auto busy = std::ranges::find_if_not(all.members, &std::mutex::try_lock);
        if (busy == all.members.end()) {
            return;
        }
        std::ranges::for_each(all.members.begin(), busy, &std::mutex::unlock);
        all.mutex.unlock();
        std::this_thread::yield();
    }
}

void unlock_all() {
    std::ranges::for_each(registry().members, &std::mutex::unlock);
    registry().mutex.unlock();
}

Registry& registry() {
    // Never destroyed, so that a session may end while the process exits.
    static Registry& all = []() -> Registry& {
        pthread_atfork(lock_all, unlock_all, unlock_all);
        return *new Registry();
    }();
    return all;
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
    Registry& all = registry();
    const std::lock_guard lock(all.mutex);
    entry_ = all.members.insert(all.members.end(), &mutex_);
}

ForkSafeMutex::~ForkSafeMutex() {
    Registry& all = registry();
    const std::lock_guard lock(all.mutex);
    all.members.erase(entry_);
}

}  // namespace sardonyx
