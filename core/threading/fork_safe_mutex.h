#pragma once

#include <list>
#include <mutex>

namespace sardonyx {

/// A mutex that no other thread holds at the moment of a `fork`, so that the child finds what it guards whole and can
/// lock it. The fork waits for that, so never call a user's code while holding one.
class ForkSafeMutex {
public:
    ForkSafeMutex();
    ForkSafeMutex(const ForkSafeMutex&) = delete;
    ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
    ~ForkSafeMutex();

    void lock() { mutex_.lock(); }
    void unlock() { mutex_.unlock(); }

private:
    std::mutex mutex_;
    std::list<std::mutex*>::iterator entry_;
};

}  // namespace sardonyx
