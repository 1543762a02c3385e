#include "core/threading/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <latch>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <thread>
#include <vector>

#include "core/platform/cpu_features.h"
#include "core/threading/rehearsal.h"

namespace sardonyx {
namespace {

/// An item cost at which one item is worth a thread.
constexpr int64_t kCostly = 1'000'000;

/// The counters are not atomic, so that the thread sanitizer checks the pool's ordering too.
bool visits_each_item_once(ThreadPool& pool, int64_t count, int64_t item_cost) {
    std::vector<int> visits(count);
    pool.parallel_for(count, item_cost, [&](WorkRange range) {
        for (int64_t item = range.begin; item < range.end; ++item) {
            ++visits.at(item);
        }
    });
    return std::ranges::count(visits, 1) == count;
}

/// Calls `action` on every thread of the pool at the same time. It hangs unless each worker joins the loop.
void on_every_thread(ThreadPool& pool, FunctionRef<void(int)> action) {
    std::latch all_arrived(pool.thread_count());
    pool.parallel_for(pool.thread_count(), kCostly, [&](WorkRange range) {
        all_arrived.arrive_and_wait();
        action(range.thread);
    });
}

TEST(ThreadPool, RunnersAndLoopsTogetherUseOneTeam) {
    ThreadPool pool(2, 3);
    std::mutex mutex;
    std::set<std::thread::id> threads;
    std::latch all_started(3);
    pool.start_runners(3, [&](int /*runner*/) {
        all_started.arrive_and_wait();
        pool.parallel_for(100, kCostly, [&](WorkRange range) {
            EXPECT_LT(range.thread, 2);
            const std::lock_guard lock(mutex);
            threads.insert(std::this_thread::get_id());
        });
    });
    EXPECT_EQ(threads.size(), 3U);
}

TEST(ThreadPool, ARunnerThatIsWaitingJoinsTheLoopsOfAnother) {
    ThreadPool pool(2, 2);
    std::latch both_started(2);
    std::atomic<bool> was_helped = false;
    pool.start_runners(2, [&](int runner) {
        both_started.arrive_and_wait();
        if (runner == 0) {
            pool.assist_until([&] { return was_helped.load(); });
        }
        while (!was_helped) {
            pool.parallel_for(64, kCostly, [&](WorkRange range) {
                was_helped = was_helped || range.thread == 1;
                std::this_thread::yield();
            });
        }
    });
    EXPECT_TRUE(visits_each_item_once(pool, 100, kCostly));
}

TEST(ThreadPool, VisitsEachItemOnce) {
    for (const int threads : {1, 2, 3, 70}) {
        ThreadPool pool(threads);
        for (const int64_t count : {0, 1, 2, 7, 64, 1000, 40'001}) {
            for (const int64_t cost : {int64_t{0}, int64_t{1}, int64_t{300}, kCostly, INT64_MAX}) {
                EXPECT_TRUE(visits_each_item_once(pool, count, cost)) << threads << " " << count << " " << cost;
            }
        }
    }
}

TEST(ThreadPool, KeepsCheapLoopsOnTheCaller) {
    ThreadPool pool(4);
    std::vector<std::thread::id> callers;
    pool.parallel_for(100, 1, [&](WorkRange) { callers.push_back(std::this_thread::get_id()); });
    EXPECT_EQ(callers, std::vector{std::this_thread::get_id()});
}

TEST(ThreadPool, GivesSimultaneousPartsDifferentThreadIndices) {
    ThreadPool pool(4);
    std::vector<int> uses(4);
    on_every_thread(pool, [&](int thread) { ++uses.at(thread); });
    EXPECT_EQ(uses, std::vector(4, 1));
}

TEST(ThreadPool, GivesAThreadTheSameShareOfEveryLoop) {
    constexpr int kThreads = 21;  // Three levels of the tree that wakes and counts them.
    ThreadPool pool(kThreads);
    std::vector<std::vector<std::thread::id>> takers(3, std::vector<std::thread::id>(kThreads));
    for (std::vector<std::thread::id>& of_one_loop : takers) {
        std::latch all_arrived(kThreads);
        pool.parallel_for(kThreads, kCostly, [&](WorkRange range) {
            all_arrived.arrive_and_wait();
            EXPECT_EQ(range.begin, range.thread);
            of_one_loop.at(range.begin) = std::this_thread::get_id();
        });
        EXPECT_EQ(of_one_loop, takers.front());
    }
}

TEST(ThreadPool, RelievesAThreadThatIsHeldUp) {
    ThreadPool pool(4);
    constexpr int kItems = 64;
    std::latch others_done(kItems - 1);
    pool.parallel_for(kItems, kCostly, [&](WorkRange range) {
        ASSERT_EQ(range.end - range.begin, 1);
        range.begin == kItems / 2 ? others_done.wait() : others_done.count_down();
    });
}

TEST(ThreadPool, FinishesManyLoopsOfChangingWidths) {
    ThreadPool pool(7);
    for (int loop = 0; loop < 3000; ++loop) {
        ASSERT_TRUE(visits_each_item_once(pool, 2 + loop * 5 % 23, loop % 3 == 0 ? kCostly : 3000)) << loop;
    }
}

TEST(ThreadPool, ARehearsalRunsEveryShareOnTheCaller) {
    ThreadPool pool(16);
    Rehearsal rehearsal;
    std::set<int> shares;
    pool.parallel_for(64, kCostly, [&, caller = std::this_thread::get_id()](WorkRange range) {
        EXPECT_EQ(std::this_thread::get_id(), caller);
        shares.insert(range.thread);
    });
    EXPECT_EQ(shares.size(), 16U);
    EXPECT_GT(rehearsal.take_findings().saving.count(), 0);
    EXPECT_TRUE(visits_each_item_once(pool, 3, 1));
    EXPECT_EQ(rehearsal.take_findings().saving.count(), 0);
}

TEST(ThreadPool, WakesWorkersThatFellAsleep) {
    ThreadPool pool(3);
    std::atomic<int> arrivals = 0;
    for (int round = 0; round < 5; ++round) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        on_every_thread(pool, [&](int) { ++arrivals; });
    }
    EXPECT_EQ(arrivals, 15);
}

TEST(ThreadPool, FinishesNestedLoops) {
    ThreadPool pool(3);
    std::atomic<int> complete = 0;
    pool.parallel_for(40, kCostly, [&](WorkRange range) {
        for (int64_t item = range.begin; item < range.end; ++item) {
            complete += visits_each_item_once(pool, 50, kCostly) ? 1 : 0;
        }
    });
    EXPECT_EQ(complete, 40);
}

TEST(ThreadPool, FinishesALoopWhileEveryWorkerIsBusy) {
    ThreadPool pool(3);
    std::latch inner_loop_done(1);
    on_every_thread(pool, [&](int thread) {
        if (thread == 0) {
            EXPECT_TRUE(visits_each_item_once(pool, 100, kCostly));
            inner_loop_done.count_down();
        }
        inner_loop_done.wait();
    });
}

TEST(ThreadPool, ServesConcurrentCallers) {
    constexpr int kCallers = 4;
    constexpr int kLoops = 2000;
    ThreadPool pool(3);
    std::atomic<int> complete = 0;
    std::vector<std::jthread> callers(kCallers);
    for (std::jthread& caller : callers) {
        caller = std::jthread([&] {
            for (int loop = 0; loop < kLoops; ++loop) {
                complete += visits_each_item_once(pool, 1 + loop % 37, kCostly) ? 1 : 0;
            }
        });
    }
    callers.clear();
    EXPECT_EQ(complete, kCallers * kLoops);
}

TEST(ThreadPool, LeavesWorkersIdleWhileRunsFillTheCores) {
    ThreadPool pool(2);
    std::deque<ThreadPool::StayAwake> runs;
    while (std::ssize(runs) < std::max(available_cores(), 2)) {
        runs.emplace_back(pool);
    }
    std::atomic<int> parts = 0;
    pool.parallel_for(100, kCostly, [&](WorkRange /*range*/) { ++parts; });
    EXPECT_EQ(parts, 1);
}

TEST(ThreadPool, PassesOnAnExceptionFromAnyThreadAndStaysUsable) {
    ThreadPool pool(3);
    for (int thrower = 0; thrower < pool.thread_count(); ++thrower) {
        const auto throw_on_one_thread = [&](int thread) {
            if (thread == thrower) {
                throw std::domain_error("from one part");
            }
        };
        EXPECT_THROW(on_every_thread(pool, throw_on_one_thread), std::domain_error);
        EXPECT_TRUE(visits_each_item_once(pool, 100, kCostly));
    }
    EXPECT_THROW(on_every_thread(pool, [](int) { throw std::domain_error("from all parts"); }), std::domain_error);
}

TEST(ThreadPool, GetsItsWorkersBackAndCanBeDestroyedInAForkedChild) {
#if defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "the thread sanitizer cannot start threads after a fork";
#endif
    std::optional<ThreadPool> pool(3);
    on_every_thread(*pool, [](int) {});

    const pid_t child = fork();
    ASSERT_GE(child, 0);
    if (child == 0) {
        alarm(60);  // A hang then ends the child instead of outliving the test.
        on_every_thread(*pool, [](int) {});
        const bool complete = visits_each_item_once(*pool, 1000, kCostly);
        pool.reset();
        _exit(complete ? 0 : 1);
    }
    int status = -1;
    ASSERT_EQ(waitpid(child, &status, 0), child);
    EXPECT_EQ(status, 0);
    EXPECT_TRUE(visits_each_item_once(*pool, 1000, kCostly));
}

}  // namespace
}  // namespace sardonyx
