#pragma once

#include <memory>
#include <vector>

#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

/// Lends out objects and keeps them when they come back, with the room that their tables have grown to. Any thread may
/// use it. An object's `clear` is called as it returns.
template <typename T>
class Recycler {
public:
    struct Return {
        Recycler* recycler;

        void operator()(T* object) const noexcept {
            object->clear();
            const std::lock_guard lock(recycler->mutex_);
            recycler->idle_.emplace_back(object);
        }
    };

    std::unique_ptr<T, Return> borrow() {
        const std::lock_guard lock(mutex_);
        if (idle_.empty()) {
            // With room for every object, returning one cannot fail.
            idle_.reserve(++count_);
            idle_.push_back(std::make_unique<T>());
        }
        std::unique_ptr<T, Return> object(idle_.back().release(), {this});
        idle_.pop_back();
        return object;
    }

    template <typename Visitor>
    void for_each_idle(const Visitor& visit) {
        const std::lock_guard lock(mutex_);
        for (const std::unique_ptr<T>& object : idle_) {
            visit(*object);
        }
    }

private:
    ForkSafeMutex mutex_;
    std::vector<std::unique_ptr<T>> idle_;
    std::size_t count_ = 0;
};

}  // namespace sardonyx
