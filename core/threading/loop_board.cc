#include "core/threading/loop_board.h"

#include <algorithm>
#include <bit>
#include <optional>

#include "core/threading/spinner.h"

namespace sardonyx {
namespace {

using Notice = LoopBoard::Notice;
using std::uint64_t;

/// Years of loops without a pause. The board then retires, and the pool's others serve.
constexpr uint64_t kLastEpoch = (uint64_t{1} << 47) - 1;

constexpr int kCountBits = 8;
constexpr uint64_t kCountMask = (1 << kCountBits) - 1;

int parts_of(Notice notice) {
    return 1 << notice.part_bits;
}

/// What a share's `finished` must reach.
int awaited_by(Notice notice, int share) {
    const int reporting = static_cast<int>(notice.shares) - (LoopBoard::kFanOut * share + 1);
    return parts_of(notice) + std::clamp(reporting, 0, LoopBoard::kFanOut);
}

/// The order is relaxed, because the notice has published the loop, and `finished` publishes the results.
std::optional<int> take_part(std::atomic<uint64_t>& taken, Notice notice, bool from_front) {
    const uint64_t untouched = static_cast<uint64_t>(notice.epoch) << 2 * kCountBits;
    uint64_t seen = taken.load(std::memory_order_relaxed);
    while (true) {
        const uint64_t counts = std::max(seen, untouched) - untouched;
        const uint64_t front = counts & kCountMask;
        const uint64_t back = counts >> kCountBits;  // A later epoch makes this too large.
        if (front + back >= static_cast<uint64_t>(parts_of(notice))) {
            return std::nullopt;
        }
        if (taken.compare_exchange_weak(seen, untouched + counts + (from_front ? 1 : 1 << kCountBits),
                                        std::memory_order_relaxed)) {
            return from_front ? static_cast<int>(front) : parts_of(notice) - 1 - static_cast<int>(back);
        }
    }
}

}  // namespace

bool LoopBoard::try_own() {
    return !is_owned_.load(std::memory_order_relaxed) && !is_owned_.exchange(true, std::memory_order_acquire) &&
           notice().epoch < kLastEpoch;
}

Notice LoopBoard::post(Loop& loop, bool is_long) {
    const Notice next{.epoch = notice().epoch + uint64_t{1},
                      .shares = static_cast<uint64_t>(loop.shares()),
                      .part_bits = static_cast<uint64_t>(std::countr_zero(static_cast<unsigned>(loop.parts()))),
                      .is_long = is_long ? 1U : 0U};
    loop_.store(&loop, std::memory_order_relaxed);
    notice_.store(next);
    return next;
}

void LoopBoard::finish(Notice notice) {
    work_from(notice, 0);
    for (int share = static_cast<int>(notice.shares) - 1; share > 0 && !is_finished(notice); --share) {
        drain(notice, share, 0);
    }
    Spinner spinner;
    while (!is_finished(notice)) {
        if (spinner.pause()) {
            RunControl::poll_current();
        }
    }
    shares_.front().finished.store(0, std::memory_order_relaxed);
}

bool LoopBoard::is_finished(Notice notice) const {
    return shares_.front().finished.load(std::memory_order_acquire) == awaited_by(notice, 0);
}

bool LoopBoard::try_help(Notice notice, int share) {
    std::atomic<uint64_t>& manned_in = shares_[share].manned_in;
    uint64_t seen = manned_in.load(std::memory_order_relaxed);
    if (seen >= notice.epoch || !manned_in.compare_exchange_strong(seen, notice.epoch, std::memory_order_relaxed)) {
        return false;
    }
    work_from(notice, share);
    return true;
}

/// After its own share, a thread visits those whose numbers differ in one bit, the nearest first.
void LoopBoard::work_from(Notice notice, int share) {
    drain(notice, share, share);
    const int shares = static_cast<int>(notice.shares);
    for (int bit = 1; bit < shares; bit *= 2) {
        if ((share ^ bit) < shares) {
            drain(notice, share ^ bit, share);
        }
    }
}

void LoopBoard::drain(Notice notice, int share, int thread) {
    int parts = 0;
    while (const std::optional<int> part = take_part(shares_[share].taken, notice, share == thread)) {
        loop_.load(std::memory_order_relaxed)->run_part(share, *part, thread);
        ++parts;
    }
    if (parts > 0) {
        report(notice, share, parts);
    }
}

/// Whoever completes a share's count clears it for the next loop, and passes on what all before it have written.
void LoopBoard::report(Notice notice, int share, int parts) {
    for (int amount = parts;; amount = 1, share = (share - 1) / kFanOut) {
        std::atomic<int>& finished = shares_[share].finished;
        if (finished.fetch_add(amount, std::memory_order_acq_rel) + amount < awaited_by(notice, share) || share == 0) {
            return;
        }
        finished.store(0, std::memory_order_relaxed);
    }
}

}  // namespace sardonyx
