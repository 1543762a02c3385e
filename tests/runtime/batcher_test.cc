#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <latch>
#include <thread>

#include "tests/runtime/model_files.h"

namespace sardonyx {
namespace {

using testing::ElementsAre;
using Outputs = std::future<std::vector<Value>>;

Batcher batcher_of(const std::string& file, const BatcherOptions& options = {}) {
    const std::filesystem::path path = testing::TempDir() + "sardonyx-batcher-" + std::to_string(getpid()) + ".onnx";
    std::ofstream(path, std::ios::binary) << file;
    const Batcher batcher(path, options);
    std::filesystem::remove(path);
    return batcher;
}

/// The future is not valid if the queue is full.
Outputs submit(const Batcher& batcher, std::vector<NamedValue> inputs, const std::stop_token& stop = {}) {
    const auto promise = std::make_shared<std::promise<std::vector<Value>>>();
    const auto settle = [promise](std::vector<Value> outputs, const std::exception_ptr& error) {
        error ? promise->set_exception(error) : promise->set_value(std::move(outputs));
    };
    Outputs outputs = promise->get_future();
    return batcher.submit(std::move(inputs), {}, settle, stop) ? std::move(outputs) : Outputs();
}

/// Keeps the batcher's runner in a callback, so that requests pile up.
class Stall {
public:
    explicit Stall(const Batcher& batcher) {
        const auto wait = [latches = latches_](const std::vector<Value>&, const std::exception_ptr&) {
            latches->entered.count_down();
            latches->released.wait();
        };
        EXPECT_TRUE(batcher.submit({{"x", vector_of({0})}}, {}, wait));
        latches_->entered.wait();
    }

    void release() { latches_->released.count_down(); }

private:
    struct Latches {
        std::latch entered{1};
        std::latch released{1};
    };

    std::shared_ptr<Latches> latches_ = std::make_shared<Latches>();
};

TEST(Batcher, RunsWaitingRequestsTogetherAndRefusesMoreThanItsQueueHolds) {
    const Batcher batcher = batcher_of(wire::arithmetic_model(), {.max_queue = 2});
    Stall stall(batcher);
    Outputs first = submit(batcher, {{"x", vector_of({1, 6})}});
    Outputs second = submit(batcher, {{"x", vector_of({13})}});
    EXPECT_FALSE(submit(batcher, {{"x", vector_of({2})}}).valid());
    stall.release();

    EXPECT_THAT(elements_of(first.get()[1]), ElementsAre(2, 3));
    EXPECT_THAT(elements_of(second.get()[1]), ElementsAre(4));
    EXPECT_EQ(batcher.obstacle(), "");
    EXPECT_EQ(batcher.statistics().requests, 3);
}

TEST(Batcher, DropsAStoppedRequestWithoutRunningIt) {
    const Batcher batcher = batcher_of(wire::arithmetic_model(), {.max_queue = 1});
    Stall stall(batcher);
    const std::stop_source source;
    Outputs stopped = submit(batcher, {{"x", vector_of({1})}}, source.get_token());
    source.request_stop();
    Outputs next = submit(batcher, {{"x", vector_of({2})}});
    stall.release();

    EXPECT_THROW(stopped.get(), Error);
    EXPECT_THAT(elements_of(next.get()[0]), ElementsAre(5));
    EXPECT_EQ(batcher.statistics().requests, 2);
}

TEST(Batcher, AnswersEachOfManyCallersWithItsOwnRows) {
    const Batcher batcher = batcher_of(wire::arithmetic_model());
    std::array<std::jthread, 6> callers;
    for (size_t caller = 0; caller < callers.size(); ++caller) {
        callers[caller] = std::jthread([&batcher, caller] {
            for (size_t turn = 0; turn < 200; ++turn) {
                const auto own = static_cast<float>(1000 * caller + turn);
                const std::vector<Value> outputs =
                    submit(batcher, {{"x", vector_of(std::vector(1 + turn % 3, own))}}).get();
                ASSERT_EQ(elements_of(outputs[0]), std::vector(1 + turn % 3, own + 3));
            }
        });
    }
}

TEST(Batcher, FinishesItsRequestsAfterTheLastCopyIsGone) {
    Outputs outputs = submit(batcher_of(wire::arithmetic_model()), {{"x", vector_of({1})}});
    EXPECT_THAT(elements_of(outputs.get()[0]), ElementsAre(4));
}

}  // namespace
}  // namespace sardonyx
