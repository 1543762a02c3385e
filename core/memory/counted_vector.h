#pragma once

#include <memory>
#include <vector>

#include "core/memory/memory_account.h"

namespace sardonyx {

/// Charges a container's memory to the account that was current when the container was made.
template <typename T>
class CountedAllocator {
public:
    using value_type = T;
    using propagate_on_container_move_assignment = std::true_type;  // NOLINT(readability-identifier-naming)
    using propagate_on_container_swap = std::true_type;             // NOLINT(readability-identifier-naming)

    CountedAllocator() = default;

    // An allocator that has been moved from must stay as it was, so there are only copies.
    CountedAllocator(const CountedAllocator&) = default;
    CountedAllocator& operator=(const CountedAllocator&) = default;

    template <typename Other>
    CountedAllocator(const CountedAllocator<Other>& other) : account_(other.account()) {}

    T* allocate(std::size_t count) {
        if (account_ == nullptr) {
            return std::allocator<T>().allocate(count);
        }
        account_->charge(size_of(count), "a table");
        try {
            return std::allocator<T>().allocate(count);
        } catch (...) {
            account_->refund(size_of(count));
            throw;
        }
    }

    void deallocate(T* elements, std::size_t count) noexcept {
        std::allocator<T>().deallocate(elements, count);
        if (account_ != nullptr) {
            account_->refund(size_of(count));
        }
    }

    [[nodiscard]] CountedAllocator select_on_container_copy_construction() const { return {}; }
    [[nodiscard]] const std::shared_ptr<MemoryAccount>& account() const { return account_; }

    bool operator==(const CountedAllocator&) const = default;

private:
    static std::size_t size_of(std::size_t count) {
        return count * sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
    }

    std::shared_ptr<MemoryAccount> account_ = MemoryAccount::share_current();
};

/// For any list whose length follows the sizes or the data of a run, so that the memory limit holds for it.
template <typename T>
using CountedVector = std::vector<T, CountedAllocator<T>>;

}  // namespace sardonyx
