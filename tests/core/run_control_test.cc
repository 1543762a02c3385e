#include "core/threading/run_control.h"

#include <gtest/gtest.h>

#include <latch>
#include <stdexcept>

#include "core/threading/checkpoint.h"
#include "core/threading/thread_pool.h"
#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

[[noreturn]] void work_for_ever() {
    while (true) {
        checkpoint(1000);
    }
}

class RunControlOnThreads : public testing::TestWithParam<int> {};

TEST_P(RunControlOnThreads, StopsALoopSoonAfterItIsCancelled) {
    constexpr int64_t kItemCost = 100;
    ThreadPool pool(GetParam());
    RunLimits limits;
    RunControl control(limits);
    const RunControl::Scope watched(&control);
    std::atomic<int64_t> items = 0;
    const auto run = [&] {
        pool.parallel_for(int64_t{1} << 40, kItemCost, [&](WorkRange range) {
            limits.is_cancelled = true;
            items += range.end - range.begin;
        });
    };
    EXPECT_THAT(run, fails_with(ErrorCode::kCancelled, "cancelled"));
    EXPECT_LE(items * kItemCost, 2 * GetParam() * kCyclesPerCheck);
}

TEST_P(RunControlOnThreads, AddsUpShortLoops) {
    ThreadPool pool(GetParam());
    RunLimits limits;
    limits.deadline = std::chrono::steady_clock::now();
    RunControl control(limits);
    const RunControl::Scope watched(&control);
    const auto run = [&] {
        for (int64_t cycles = 0; cycles <= kCyclesPerCheck; cycles += 100) {
            pool.parallel_for(10, 10, [](WorkRange /*range*/) {});
        }
    };
    EXPECT_THAT(run, fails_with(ErrorCode::kDeadlineExceeded, "deadline"));
}

INSTANTIATE_TEST_SUITE_P(Counts, RunControlOnThreads, testing::Values(1, 3));

TEST(RunControl, NoticesAnInterruptWhileItsCallerOnlyWaits) {
    ThreadPool pool(2);
    RunLimits limits;
    std::atomic<bool> has_started = false;
    limits.is_interrupted = [&] { return has_started.load(); };
    RunControl control(limits);
    const RunControl::Scope watched(&control);
    std::latch both_arrived(2);
    const auto run = [&] {
        pool.parallel_for(2, ThreadPool::kCyclesPerThread, [&](WorkRange range) {
            both_arrived.arrive_and_wait();
            if (range.thread != 0) {
                has_started = true;
                work_for_ever();
            }
        });
    };
    EXPECT_THAT(run, fails_with(ErrorCode::kCancelled, "interrupted"));
}

TEST(RunControl, PassesOnWhatTheInterruptCheckThrows) {
    RunLimits limits;
    limits.is_interrupted = []() -> bool {
        EXPECT_EQ(RunControl::current(), nullptr);
        throw std::domain_error("from the caller");
    };
    RunControl control(limits);
    const RunControl::Scope watched(&control);
    EXPECT_THROW(work_for_ever(), std::domain_error);
}

TEST(RunControl, LeavesOtherWorkAlone) {
    RunLimits limits;
    limits.is_cancelled = true;
    RunControl control(limits);
    const RunControl::Scope watched(&control);
    const RunControl::Scope unwatched(nullptr);
    int64_t total = 0;
    stoppable_for(10, kCyclesPerCheck, [&](int64_t index) { total += index; });
    EXPECT_EQ(total, 45);
}

}  // namespace
}  // namespace sardonyx
