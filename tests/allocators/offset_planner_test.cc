#include "allocators/offset_planner.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "sardonyx/error.h"

namespace sardonyx {
namespace {

using std::size_t;
using testing::ElementsAre;

constexpr size_t kSteps = 60;

/// As in a network, most buffers die soon and a few live long.
std::vector<Lifetime> random_lifetimes(std::mt19937& random) {
    std::vector<Lifetime> lifetimes(random() % 80);
    for (Lifetime& lifetime : lifetimes) {
        lifetime.first = random() % kSteps;
        lifetime.last = lifetime.first + random() % (random() % 8 == 0 ? kSteps : 4);
    }
    return lifetimes;
}

std::vector<size_t> random_sizes(size_t count, std::mt19937& random) {
    std::vector<size_t> sizes(count);
    std::ranges::generate(sizes, [&] { return random() % 10 == 0 ? 0 : random() % 100'000; });
    return sizes;
}

Conflicts random_conflicts(size_t count, std::mt19937& random) {
    Conflicts conflicts(count);
    for (size_t buffer = 0; buffer < count; ++buffer) {
        for (size_t other = 0; other < buffer; ++other) {
            if (random() % 4 == 0) {
                conflicts[buffer].push_back(other);
                conflicts[other].push_back(buffer);
            }
        }
    }
    return conflicts;
}

/// What no plan can go below.
size_t peak_live_size(std::span<const size_t> sizes, std::span<const Lifetime> lifetimes) {
    std::vector<size_t> live_sizes(2 * kSteps);
    for (size_t buffer = 0; buffer < sizes.size(); ++buffer) {
        for (size_t step = lifetimes[buffer].first; step <= lifetimes[buffer].last; ++step) {
            live_sizes[step] += round_up(sizes[buffer], kAlignment);
        }
    }
    return std::ranges::max(live_sizes);
}

void expect_valid(const OffsetPlan& plan, std::span<const size_t> sizes, const Conflicts& conflicts) {
    ASSERT_EQ(plan.offsets.size(), sizes.size());
    const auto end_of = [&](size_t buffer) { return plan.offsets[buffer] + sizes[buffer]; };
    for (size_t buffer = 0; buffer < sizes.size(); ++buffer) {
        EXPECT_EQ(plan.offsets[buffer] % kAlignment, 0U);
        EXPECT_LE(end_of(buffer), plan.total_size);
        for (const size_t other : conflicts[buffer]) {
            EXPECT_GE(std::max(plan.offsets[buffer], plan.offsets[other]), std::min(end_of(buffer), end_of(other)))
                << "buffers " << buffer << " and " << other << " overlap";
        }
    }
}

TEST(OverlappingLifetimes, AreThePairsThatShareAStep) {
    std::mt19937 random(1);
    for (int trial = 0; trial < 100; ++trial) {
        const std::vector<Lifetime> lifetimes = random_lifetimes(random);
        Conflicts conflicts = overlapping_lifetimes(lifetimes);
        for (size_t buffer = 0; buffer < lifetimes.size(); ++buffer) {
            std::vector<size_t> expected;
            for (size_t other = 0; other < lifetimes.size(); ++other) {
                if (other != buffer && lifetimes[other].first <= lifetimes[buffer].last &&
                    lifetimes[buffer].first <= lifetimes[other].last) {
                    expected.push_back(other);
                }
            }
            std::ranges::sort(conflicts[buffer]);
            ASSERT_EQ(conflicts[buffer], expected) << "trial " << trial;
        }
    }
}

TEST(OffsetPlanner, NeedsTwoPlacesForAChain) {
    const std::vector<Lifetime> lifetimes{{0, 1}, {1, 2}, {2, 3}, {3, 4}};
    const OffsetPlan plan = plan_offsets(std::vector<size_t>(4, 100), overlapping_lifetimes(lifetimes));
    EXPECT_THAT(plan.offsets, ElementsAre(0, 128, 0, 128));
    EXPECT_EQ(plan.total_size, 256U);
}

TEST(OffsetPlanner, KeepsAnyConflictingBuffersApart) {
    std::mt19937 random(2);
    for (int trial = 0; trial < 300; ++trial) {
        SCOPED_TRACE(trial);
        const std::vector<size_t> sizes = random_sizes(random() % 40, random);
        const Conflicts conflicts = random_conflicts(sizes.size(), random);
        expect_valid(plan_offsets(sizes, conflicts), sizes, conflicts);
    }
}

TEST(OffsetPlanner, StaysCloseToThePeakOfLiveBuffers) {
    std::mt19937 random(3);
    size_t planned = 0;
    size_t unavoidable = 0;
    for (int trial = 0; trial < 300; ++trial) {
        SCOPED_TRACE(trial);
        const std::vector<Lifetime> lifetimes = random_lifetimes(random);
        const std::vector<size_t> sizes = random_sizes(lifetimes.size(), random);
        const Conflicts conflicts = overlapping_lifetimes(lifetimes);
        const OffsetPlan plan = plan_offsets(sizes, conflicts);
        expect_valid(plan, sizes, conflicts);
        planned += plan.total_size;
        unavoidable += peak_live_size(sizes, lifetimes);
    }
    EXPECT_LE(planned, unavoidable + unavoidable / 20);
}

TEST(OffsetPlanner, ReusesSpaceWhenItPlacesInOrder) {
    std::mt19937 random(4);
    size_t planned = 0;
    size_t unavoidable = 0;
    for (int trial = 0; trial < 300; ++trial) {
        SCOPED_TRACE(trial);
        const std::vector<Lifetime> lifetimes = random_lifetimes(random);
        const std::vector<size_t> sizes = random_sizes(lifetimes.size(), random);
        const OffsetPlan plan = plan_offsets_in_order(sizes, lifetimes);
        expect_valid(plan, sizes, overlapping_lifetimes(lifetimes));
        planned += plan.total_size;
        unavoidable += peak_live_size(sizes, lifetimes);
    }
    EXPECT_LE(planned, unavoidable + unavoidable / 2);
}

TEST(OffsetPlanner, CallsAFanCrowdedAndAChainNot) {
    constexpr size_t kCount = 1000;
    std::vector<Lifetime> fan;
    std::vector<Lifetime> chain;
    for (size_t step = 0; step < kCount; ++step) {
        fan.push_back({step, kCount});
        chain.push_back({step, step + 1});
    }
    EXPECT_TRUE(are_crowded(fan));
    EXPECT_FALSE(are_crowded(chain));
}

TEST(OffsetPlanner, RefusesASlabWhoseSizeOverflows) {
    EXPECT_THROW(plan_offsets(std::vector<size_t>{SIZE_MAX}, Conflicts(1)), Error);
    EXPECT_THROW(plan_offsets(std::vector<size_t>(2, SIZE_MAX / 2 + 1), {{1}, {0}}), Error);
}

}  // namespace
}  // namespace sardonyx
