#include "core/memory/memory_account.h"

#include <gtest/gtest.h>

#include <latch>
#include <optional>

#include "core/memory/counted_vector.h"
#include "core/tensor/string_elements.h"
#include "core/threading/thread_pool.h"
#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

class MemoryAccountTest : public testing::Test {
protected:
    static constexpr size_t kLimit = 100'000;

    std::shared_ptr<MemoryAccount> account_ = MemoryAccount::with_limit(kLimit, "test's limit");
    MemoryAccount::Scope counted_{account_.get()};
};

TEST_F(MemoryAccountTest, RefusesATableBeforeItExistsAndGetsTheOthersBack) {
    CountedVector<char> first(kLimit / 2);
    EXPECT_THAT([] { CountedVector<char>(kLimit / 2 + 1); }, fails_with(ErrorCode::kOutOfMemory, "test's limit"));
    EXPECT_EQ(account_->held(), kLimit / 2);
    first = CountedVector<char>();
    EXPECT_EQ(account_->held(), 0);
}

TEST_F(MemoryAccountTest, CountsTextForAsLongAsItsTensorLives) {
    std::optional<Tensor> words = Tensor(ElementType::kString, {2});
    set_string(*words, 0, std::string(kLimit * 2 / 3, 'a'));
    EXPECT_THAT([&] { static_cast<void>(words->clone()); }, fails_with(ErrorCode::kOutOfMemory, "text needs"));
    words.reset();
    EXPECT_EQ(account_->held(), 0);
}

TEST_F(MemoryAccountTest, SeesWhatAnInnerAccountHolds) {
    const std::shared_ptr<MemoryAccount> inner = MemoryAccount::within_current();
    const MemoryCharge outside(10, "a test");
    const MemoryAccount::Scope counted(inner.get());
    const MemoryCharge inside(200, "a test");
    EXPECT_THAT([] { MemoryCharge(kLimit, "a test"); }, fails_with(ErrorCode::kOutOfMemory, "test's limit"));
    EXPECT_EQ(inner->held(), 200);
    EXPECT_EQ(account_->held(), 210);
}

TEST_F(MemoryAccountTest, ReachesTheThreadsOfALoop) {
    ThreadPool pool(2);
    std::latch both_arrived(2);
    std::array<CountedVector<char>, 2> tables;
    pool.parallel_for(2, ThreadPool::kCyclesPerThread, [&](WorkRange range) {
        both_arrived.arrive_and_wait();
        tables[range.thread] = CountedVector<char>(1000);
    });
    EXPECT_EQ(account_->held(), 2000);
}

}  // namespace
}  // namespace sardonyx
