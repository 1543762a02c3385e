#include <gtest/gtest.h>
#include <sched.h>

#include <algorithm>
#include <thread>

#include "core/logger.h"
#include "core/memory/aligned_memory.h"
#include "core/platform/cpu_features.h"
#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

TEST(InstructionSet, IsOnlyEverLoweredByACap) {
    EXPECT_EQ(capped(InstructionSet::kAvx512, ""), InstructionSet::kAvx512);
    EXPECT_EQ(capped(InstructionSet::kAvx512, "avx2"), InstructionSet::kAvx2);
    EXPECT_EQ(capped(InstructionSet::kAvx2, "avx512"), InstructionSet::kAvx2);
    EXPECT_EQ(capped(InstructionSet::kAvx2, "portable"), InstructionSet::kPortable);
    EXPECT_THAT([] { capped(InstructionSet::kAvx2, "sse"); }, is_refused_with("portable, avx2 or avx512"));
}

TEST(AvailableCores, FollowTheAffinity) {
    int cores_when_pinned = 0;
    std::jthread([&] {
        cpu_set_t one_processor{};
        CPU_SET(sched_getcpu(), &one_processor);
        ASSERT_EQ(sched_setaffinity(0, sizeof(one_processor), &one_processor), 0);
        cores_when_pinned = available_cores();
    }).join();
    EXPECT_EQ(cores_when_pinned, 1);
}

TEST(Pages, AreZeroedAlignedAndWritable) {
    for (const std::size_t size : {0, 1, 4096, (5 << 20) + 3}) {
        const Pages pages(size);
        EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pages.bytes().data()) % kAlignment, 0U);
        EXPECT_EQ(static_cast<std::size_t>(std::ranges::count(pages.bytes(), std::byte{0})), size);
        std::ranges::fill(pages.bytes(), std::byte{1});
    }
}

TEST(Memory, ThatCannotExistIsAnError) {
    EXPECT_THAT([] { return Pages(SIZE_MAX / 2); }, fails_with(ErrorCode::kOutOfMemory, "out of memory"));
    EXPECT_THAT([] { allocate_aligned(SIZE_MAX); }, fails_with(ErrorCode::kOutOfMemory, "out of memory"));
}

TEST(Logger, WritesOnlyFromItsThresholdUp) {
    const Logger logger{.threshold = LogLevel::kWarning};
    testing::internal::CaptureStderr();
    logger.write(LogLevel::kInfo, "hidden");
    logger.write(LogLevel::kWarning, "shown");
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "sardonyx warning: shown\n");
}

}  // namespace
}  // namespace sardonyx
