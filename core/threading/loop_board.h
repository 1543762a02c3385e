#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "core/memory/aligned_memory.h"
#include "core/threading/loop.h"

namespace sardonyx {

/// Where one thread, the *owner*, posts loop after loop, and others help with them.
///
/// Posting is a single store, which all helpers see. Each then works on a cache line of its own, and finished shares
/// are counted up a tree. So no thread's overhead grows faster than the logarithm of their number.
///
/// Nothing is reset between loops: whatever bears an earlier epoch counts as untouched. A helper looks at the loop only
/// while it holds one of its parts, so the owner never waits for a thread that is asleep, descheduled or gone.
class LoopBoard {
public:
    /// Share `s` reports to share `(s - 1) / kFanOut`.
    static constexpr int kFanOut = 4;

    /// What a helper may know of a loop that could have ended.
    struct Notice {
        std::uint64_t epoch : 47;
        std::uint64_t shares : 13;
        std::uint64_t part_bits : 3;
        std::uint64_t is_long : 1;
    };

    explicit LoopBoard(int most_shares) : shares_(most_shares) {}

    /// Makes the calling thread the owner, unless there is one.
    bool try_own();
    void disown() { is_owned_.store(false, std::memory_order_release); }

    // For the owner, which has the first share.

    Notice post(Loop& loop, bool is_long);

    /// Returns once every part is done, if need be by the owner itself.
    void finish(Notice notice);

    // For helpers.

    /// Sequentially consistent, like `post`, so that a worker cannot fall asleep unseen as a loop arrives.
    [[nodiscard]] Notice notice() const { return notice_.load(); }

    /// Takes the place of a share's thread, and then relieves a few others. False if that place was taken.
    bool try_help(Notice notice, int share);

private:
    struct alignas(kAlignment) Share {
        std::atomic<std::uint64_t> manned_in = 0;  // An epoch.
        std::atomic<std::uint64_t> taken = 0;      // An epoch, and the parts taken from the front and from the back.
        std::atomic<int> finished = 0;             // Its own parts, and the shares that report to it.
    };

    void work_from(Notice notice, int share);
    void drain(Notice notice, int share, int thread);
    void report(Notice notice, int share, int parts);
    [[nodiscard]] bool is_finished(Notice notice) const;

    alignas(kAlignment) std::atomic<Notice> notice_ = Notice();
    std::atomic<Loop*> loop_ = nullptr;
    std::vector<Share> shares_;
    alignas(kAlignment) std::atomic<bool> is_owned_ = false;
};

}  // namespace sardonyx
