#include <latch>
#include <thread>

#include "runtime/session/engine.h"
#include "sardonyx/session.h"
#include "tests/core/error_matcher.h"
#include "tests/runtime/sample_models.h"

namespace sardonyx {
namespace {

/// With and without the arena, and with and without the memory pattern.
class MemorySettings : public testing::TestWithParam<std::tuple<bool, bool>> {
public:
    Engine engine{transformer_model(), settings_for(2, get<0>(GetParam()), get<1>(GetParam())), Logger()};
    Engine reference{transformer_model(), settings_for(1), Logger()};
};

TEST_P(MemorySettings, ConcurrentRunsOfDifferentShapesGiveTheResultsOfLoneOnes) {
    constexpr int kThreads = 4;
    // More than the cache holds, so that plans are dropped while they run.
    constexpr int kShapes = 24;
    std::vector<std::vector<NamedValue>> inputs;
    std::vector<std::vector<Value>> expected;
    for (int index = 0; index < kShapes; ++index) {
        inputs.push_back(token_inputs(1 + index % 3, 1 + index));
        expected.push_back(reference.run(inputs.back(), {}));
    }

    std::latch start(kThreads);
    std::vector<std::jthread> callers;
    callers.reserve(kThreads);
    for (int caller = 0; caller < kThreads; ++caller) {
        callers.emplace_back([&, caller] {
            start.arrive_and_wait();
            for (int turn = 0; turn < kShapes; ++turn) {
                const int index = turn * (1 + 6 * caller) % kShapes;
                EXPECT_TRUE(are_identical(engine.run(inputs[index], {}), expected[index])) << "case " << index;
            }
        });
    }
}

TEST_P(MemorySettings, AFailedRunLeavesTheEngineUsable) {
    const std::vector<NamedValue> good = token_inputs(2, 40);
    const std::vector<Value> expected = reference.run(good, {});
    const auto expect_recovery = [&](const std::vector<NamedValue>& bad, const std::string& words) {
        EXPECT_THAT([&] { engine.run(bad, {}); }, is_refused_with(words));
        EXPECT_TRUE(are_identical(engine.run(good, {}), expected)) << "after: " << words;
    };
    Tensor unknown_token = good[0].value.tensor().clone();
    unknown_token.mutable_values<int64_t>().back() = kVocabularySize;

    // These fail while the inputs are bound, while the plan is made, and in a step.
    expect_recovery({good[0]}, "input 'mask' is missing");
    expect_recovery({good[0], token_inputs(2, 39)[1]}, "do not broadcast");
    expect_recovery({{"tokens", unknown_token}, good[1]}, "index 50 is out of range");
}

TEST_P(MemorySettings, LaterRunsLeaveEarlierOutputsAlone) {
    const std::vector<Value> first = engine.run(token_inputs(1, 16), {});
    std::vector<NamedValue> other = token_inputs(1, 16);
    other[0].value = Tensor(ElementType::kInt64, {1, 16});
    EXPECT_FALSE(are_identical(engine.run(other, {}), first));
    EXPECT_TRUE(are_identical(first, reference.run(token_inputs(1, 16), {})));
}

INSTANTIATE_TEST_SUITE_P(Runtime, MemorySettings, testing::Combine(testing::Bool(), testing::Bool()));

Session load_classifier() {
    const auto environment = std::make_unique<Environment>();
    const auto options = std::make_unique<SessionOptions>();
    options->set_intra_op_threads(2).disable_pass(pass_names().back());
    return Session("examples/shapes/shapes.onnx", *options, *environment);
}

std::vector<NamedValue> triangle() {
    return {{"image", load_value("examples/shapes/triangle.npy").value}};
}

void expect_triangle(const std::vector<Value>& outputs) {
    EXPECT_GT(outputs.at(0).tensor().values<float>()[2], 0.9F);
}

TEST(Session, OutlivesItsOptionsAndEnvironment) {
    const Session session = load_classifier();
    expect_triangle(session.run(triangle()));
}

TEST(Session, IsOutlivedByItsCopiesAndOutputs) {
    std::optional<Session> original = load_classifier();
    std::optional<Session> copy = original;
    original.reset();
    const std::vector<Value> outputs = copy->run(triangle());
    copy.reset();
    expect_triangle(outputs);
}

TEST(Session, StaysUsableAfterRefusingARun) {
    const Session session = load_classifier();
    const Tensor too_small(ElementType::kFloat32, {1, 1, 8, 8});
    EXPECT_THAT([&] { return session.run({{"image", too_small}}); }, is_refused_with("[1, 1, 8, 8]"));
    EXPECT_THAT([&] { return session.run(triangle(), {"labels"}); }, is_refused_with("no output 'labels'"));
    expect_triangle(session.run(triangle()));
}

}  // namespace
}  // namespace sardonyx
