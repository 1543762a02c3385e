#include "core/memory/spare_blocks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <list>
#include <optional>
#include <thread>

#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

using Loan = SpareBlocks::Loan;

constexpr std::size_t kBlock = std::size_t{1} << 17;

std::shared_ptr<SpareBlocks> spares_of_at_most(std::size_t limit) {
    auto spares = std::make_shared<SpareBlocks>();
    spares->allow(limit);
    return spares;
}

TEST(SpareBlocks, ServeATensorThatHasGrownOrShrunk) {
    const auto spares = spares_of_at_most(2 * kBlock);
    const std::byte* const first = Loan(*spares, kBlock + 1).data();
    for (const std::size_t size : {kBlock + 2, 2 * kBlock, kBlock / 2 + 1}) {
        EXPECT_EQ(spares->kept_bytes(), 2 * kBlock);
        const Loan loan(*spares, size);
        EXPECT_EQ(loan.data(), first);
        EXPECT_EQ(spares->kept_bytes(), 0U);
    }
    EXPECT_EQ(Loan(*spares, kBlock / 2).size(), kBlock / 2) << "a small tensor must not pin a large block";
}

TEST(SpareBlocks, GiveAHugeTensorLittleRoom) {
    EXPECT_EQ(Loan(*spares_of_at_most(0), (std::size_t{64} << 20) + 1).size(), std::size_t{80} << 20);
}

TEST(SpareBlocks, KeepNoMoreThanTheyAreAllowed) {
    const auto spares = spares_of_at_most(3 * kBlock);
    spares->allow(kBlock);
    {
        const Loan third(*spares, kBlock);
        const Loan second(*spares, 2 * kBlock);
        const Loan first(*spares, kBlock);
    }
    EXPECT_EQ(spares->kept_bytes(), 3 * kBlock);
    std::optional<Loan> late(std::in_place, *spares, kBlock);
    spares->release();
    late.reset();
    EXPECT_EQ(spares->kept_bytes(), 0U);
}

TEST(SpareBlocks, LeaveSmallTensorsAndHoardsToTheHeap) {
    constexpr std::size_t kMappingsOfAProcess = 65'530;
    EXPECT_FALSE(SpareBlocks::suit(4096));
    const auto spares = spares_of_at_most(0);
    std::list<Loan> hoard;
    while (SpareBlocks::suit(kBlock) && hoard.size() < kMappingsOfAProcess) {
        hoard.emplace_back(*spares, kBlock);
    }
    EXPECT_LT(hoard.size(), kMappingsOfAProcess / 8);
    hoard.pop_back();
    EXPECT_TRUE(SpareBlocks::suit(kBlock));
}

TEST(SpareBlocks, MakeWayForABlockOfAnotherSize) {
    const auto spares = spares_of_at_most(8 * kBlock);
    {
        const Loan third(*spares, kBlock);
        const Loan second(*spares, kBlock);
        const Loan first(*spares, kBlock);
    }
    const Loan larger(*spares, 2 * kBlock);
    EXPECT_EQ(spares->kept_bytes(), kBlock);
}

TEST(SpareBlocks, MayDieBeforeTheirLoans) {
    auto spares = spares_of_at_most(kBlock);
    const Loan loan(*spares, kBlock);
    std::fill_n(loan.data(), loan.size(), std::byte{7});
    const std::weak_ptr<SpareBlocks> watched = spares;
    spares.reset();
    EXPECT_TRUE(watched.expired());
    EXPECT_EQ(std::count(loan.data(), loan.data() + loan.size(), std::byte{7}), kBlock);
}

TEST(SpareBlocks, NeverLendOneBlockToTwoThreads) {
    const auto spares = spares_of_at_most(4 * kBlock);
    const auto borrow_in_turn = [&](std::byte mark) {
        for (std::size_t turn = 0; turn < 200; ++turn) {
            const Loan loan(*spares, kBlock << turn % 3);
            std::fill_n(loan.data(), 64, mark);
            std::this_thread::yield();
            EXPECT_EQ(std::count(loan.data(), loan.data() + 64, mark), 64);
        }
    };
    const std::jthread first(borrow_in_turn, std::byte{1});
    const std::jthread second(borrow_in_turn, std::byte{2});
    borrow_in_turn(std::byte{3});
}

TEST(SpareBlocks, RefuseWhatNoMachineHas) {
    const auto spares = spares_of_at_most(kBlock);
    EXPECT_THAT([&] { const Loan loan(*spares, std::numeric_limits<std::ptrdiff_t>::max()); },
                fails_with(ErrorCode::kOutOfMemory, "cannot map"));
}

}  // namespace
}  // namespace sardonyx
