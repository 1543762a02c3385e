#include "core/threading/loop.h"

#include <algorithm>
#include <bit>

#include "core/rounding.h"
#include "core/threading/checkpoint.h"

namespace sardonyx {
namespace {

using std::int64_t;

/// Taking a part is an atomic operation of up to 200 cycles. That is then at most 5% of the part.
constexpr int64_t kCyclesPerPart = 4000;

/// Where piece `index` starts when `count` items are cut into `pieces` as evenly as can be.
int64_t piece_start(int64_t count, int64_t pieces, int64_t index) {
    return count / pieces * index + ceil_divide(count % pieces * index, pieces);
}

int count_parts(int64_t share_items, int64_t item_cost) {
    const int64_t least_items = ceil_divide(kCyclesPerPart, item_cost);
    const auto wanted = static_cast<unsigned>(std::clamp<int64_t>(share_items / least_items, 1, Loop::kMostParts));
    return static_cast<int>(std::bit_ceil(wanted));
}

}  // namespace

void run_stoppably(WorkRange range, int64_t item_cost, FunctionRef<void(WorkRange)> body) {
    // The cost of a tiny item leaves out finding it, which may be most.
    constexpr int64_t kLeastCost = 32;
    const int64_t checked_cost = std::clamp(item_cost, kLeastCost, kCyclesPerCheck);
    const int64_t count = range.end - range.begin;
    const bool is_long = count > kCyclesPerCheck / checked_cost;
    if (is_long && RunControl::current() != nullptr) {
        for_each_stretch(count, checked_cost, [&](int64_t begin, int64_t end) {
            body({range.begin + begin, range.begin + end, range.thread});
        });
    } else {
        body(range);
    }
    checkpoint(is_long ? kCyclesPerCheck : count * std::min(item_cost, kCyclesPerCheck));
}

Loop::Loop(int64_t count, int64_t item_cost, int shares, FunctionRef<void(WorkRange)> body)
    : count_(count),
      item_cost_(item_cost),
      shares_(shares),
      parts_(count_parts(ceil_divide(count, shares), item_cost)),
      body_(body) {}

void Loop::run_part(int share, int part, int thread) noexcept {
    const int64_t first = piece_start(count_, shares_, share);
    const int64_t items = piece_start(count_, shares_, share + 1) - first;
    const WorkRange range{first + piece_start(items, parts_, part), first + piece_start(items, parts_, part + 1),
                          thread};
    if (range.begin == range.end || has_failed_.load(std::memory_order_relaxed)) {
        return;
    }
    const RunControl::Scope watched(control_);
    const MemoryAccount::Scope counted(account_);
    try {
        run_stoppably(range, item_cost_, body_);
    } catch (...) {
        if (!has_failed_.exchange(true)) {
            failure_ = std::current_exception();
        }
    }
}

void Loop::rethrow_failure() const {
    if (failure_) {
        std::rethrow_exception(failure_);
    }
}

}  // namespace sardonyx
