#include "core/memory/memory_account.h"

#include <limits>
#include <utility>

#include "core/fail.h"

namespace sardonyx {
namespace {

thread_local MemoryAccount* current_account = nullptr;

}  // namespace

MemoryAccount::Scope::Scope(MemoryAccount* account) : outer_(std::exchange(current_account, account)) {}

MemoryAccount::Scope::~Scope() {
    current_account = outer_;
}

std::shared_ptr<MemoryAccount> MemoryAccount::with_limit(std::size_t limit, std::string_view name) {
    return limit > 0 ? std::make_shared<MemoryAccount>(limit, name, nullptr) : nullptr;
}

std::shared_ptr<MemoryAccount> MemoryAccount::within_current() {
    return std::make_shared<MemoryAccount>(std::numeric_limits<std::size_t>::max(), "address space", share_current());
}

MemoryAccount* MemoryAccount::current() noexcept {
    return current_account;
}

std::shared_ptr<MemoryAccount> MemoryAccount::share_current() {
    return current_account != nullptr ? current_account->shared_from_this() : nullptr;
}

void MemoryAccount::charge(std::size_t size, std::string_view purpose) {
    // Only the outermost account has a limit, so nothing needs undoing once the parent has agreed.
    if (parent_ != nullptr) {
        parent_->charge(size, purpose);
    }
    std::size_t others = held();
    do {
        if (size > limit_ - others) {
            fail(ErrorCode::kOutOfMemory, "out of memory: {} needs {} bytes, but the {} is {} and others hold {}",
                 purpose, size, name_, limit_, others);
        }
    } while (!held_.compare_exchange_weak(others, others + size, std::memory_order_relaxed));
}

void MemoryAccount::refund(std::size_t size) noexcept {
    held_.fetch_sub(size, std::memory_order_relaxed);
    if (parent_ != nullptr) {
        parent_->refund(size);
    }
}

MemoryCharge::~MemoryCharge() {
    if (account_ != nullptr) {
        account_->refund(size_);
    }
}

void MemoryCharge::add(std::size_t size, std::string_view purpose) {
    if (account_ != nullptr) {
        account_->charge(size, purpose);
        size_ += size;
    }
}

}  // namespace sardonyx
