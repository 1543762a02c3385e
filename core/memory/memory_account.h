#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>

namespace sardonyx {

/// Counts, and may limit, the memory of the tensors, text and tables that are made under it and that still exist. They
/// are made in too many places to hand each a budget, so a thread has a current account. A parallel loop lends it to
/// the threads that join.
class MemoryAccount : public std::enable_shared_from_this<MemoryAccount> {
public:
    /// Makes an account, or none, the thread's current one in place of any other.
    class Scope {
    public:
        explicit Scope(MemoryAccount* account);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        MemoryAccount* outer_;
    };

    /// Null for a `limit` of 0. `name` is what an error calls the limit.
    static std::shared_ptr<MemoryAccount> with_limit(std::size_t limit, std::string_view name);

    /// One with no limit of its own, whose memory counts towards the current account too.
    static std::shared_ptr<MemoryAccount> within_current();

    /// Null if the thread has none.
    static MemoryAccount* current() noexcept;
    static std::shared_ptr<MemoryAccount> share_current();

    MemoryAccount(std::size_t limit, std::string_view name, std::shared_ptr<MemoryAccount> parent)
        : limit_(limit), name_(name), parent_(std::move(parent)) {}

    /// Throws `kOutOfMemory` if too little is left, and says that `purpose` needs it.
    void charge(std::size_t size, std::string_view purpose);
    void refund(std::size_t size) noexcept;

    [[nodiscard]] std::size_t held() const { return held_.load(std::memory_order_relaxed); }

private:
    std::size_t limit_;
    std::string_view name_;
    std::shared_ptr<MemoryAccount> parent_;
    std::atomic<std::size_t> held_ = 0;
};

/// Bytes that count towards the account under which this was made, until it is destroyed on any thread.
class MemoryCharge {
public:
    MemoryCharge() = default;
    MemoryCharge(std::size_t size, std::string_view purpose) { add(size, purpose); }
    MemoryCharge(const MemoryCharge&) = delete;
    MemoryCharge& operator=(const MemoryCharge&) = delete;
    ~MemoryCharge();

    void add(std::size_t size, std::string_view purpose);

private:
    std::shared_ptr<MemoryAccount> account_ = MemoryAccount::share_current();
    std::size_t size_ = 0;
};

}  // namespace sardonyx
