#include <gtest/gtest.h>

#include "core/memory/aligned_memory.h"
#include "runtime/session/engine.h"
#include "sardonyx/session.h"
#include "tests/runtime/sample_models.h"
#include "tests/support/allocation_gate.h"

namespace sardonyx {
namespace {

using Inputs = std::vector<NamedValue>;

/// What a run of an engine or a session allocates beyond what making its outputs and their vector takes.
template <typename Runner>
Allocations surplus_of_run(const Runner& runner, const Inputs& inputs) {
    std::vector<Value> outputs;
    const Allocations whole = allocations_during([&] { outputs = runner.run(inputs, {}); });
    std::vector<Value> lookalikes;
    const Allocations needed = allocations_during([&] {
        lookalikes.reserve(outputs.size());
        for (const Value& output : outputs) {
            lookalikes.emplace_back(Tensor::uninitialized(output.tensor().type(), output.tensor().shape()));
        }
    });
    EXPECT_GT(needed.count, outputs.size());
    EXPECT_GE(whole.count, needed.count);
    return {whole.count - needed.count, whole.bytes - needed.bytes};
}

/// One run with each shape is all the warming that it gets.
template <typename Runner>
void expect_only_outputs(const Runner& runner, const std::vector<Inputs>& cases) {
    for (const Inputs& inputs : cases) {
        EXPECT_GT(surplus_of_run(runner, inputs).count, 0U) << "a first run has to make its plan";
    }
    for (int round = 0; round < 3; ++round) {
        for (const Inputs& inputs : cases) {
            const Allocations surplus = surplus_of_run(runner, inputs);
            EXPECT_EQ(surplus.count, 0U) << "in round " << round;
            EXPECT_EQ(surplus.bytes, 0U) << "in round " << round;
        }
    }
}

class WarmRun : public testing::TestWithParam<int> {
public:
    static Settings settings_at(OptimizationLevel level) {
        Settings settings = settings_for(GetParam());
        settings.optimizer.level = level;
        return settings;
    }
};

TEST_P(WarmRun, OfAConvolutionalModelAllocatesOnlyItsOutputs) {
    for (const OptimizationLevel level : {OptimizationLevel::kDisabled, OptimizationLevel::kAll}) {
        const Engine engine(convolutional_model(), settings_at(level), Logger());
        expect_only_outputs(engine, {image_inputs(1, 20), image_inputs(2, 48), image_inputs(1, 9)});
    }
}

TEST_P(WarmRun, OfATransformerAllocatesOnlyItsOutputs) {
    for (const OptimizationLevel level : {OptimizationLevel::kDisabled, OptimizationLevel::kAll}) {
        const Engine engine(transformer_model(), settings_at(level), Logger());
        expect_only_outputs(engine, {token_inputs(1, 7), token_inputs(3, 64), token_inputs(2, 1)});
    }
}

TEST_P(WarmRun, InParallelAllocatesOnlyItsOutputs) {
    Settings settings = settings_for(GetParam());
    settings.mode = ExecutionMode::kParallel;
    expect_only_outputs(Engine(transformer_model(), settings, Logger()), {token_inputs(1, 7), token_inputs(3, 64)});
}

TEST_P(WarmRun, OfASessionAllocatesOnlyItsOutputs) {
    const Session session("examples/shapes/shapes.onnx", SessionOptions().set_intra_op_threads(GetParam()));
    expect_only_outputs(session, {{{"image", load_value("examples/shapes/triangle.npy").value}}});
}

TEST_P(WarmRun, WithoutTheArenaAllocatesItsSlabOrEachBuffer) {
    const Inputs inputs = token_inputs(2, 32);
    const auto warm_surplus = [&](bool memory_pattern) {
        const Engine engine(transformer_model(), settings_for(GetParam(), false, memory_pattern), Logger());
        engine.run(inputs, {});
        return surplus_of_run(engine, inputs);
    };
    const Allocations slab = warm_surplus(true);
    const Allocations buffers = warm_surplus(false);
    EXPECT_EQ(slab.count, 1U);
    EXPECT_GT(buffers.count, slab.count);
    EXPECT_GT(buffers.bytes, slab.bytes);
}

INSTANTIATE_TEST_SUITE_P(Threads, WarmRun, testing::Values(1, 2), testing::PrintToStringParamName());

TEST(AllocationCounter, SeesThePagesOfTheArena) {
    constexpr size_t kSize = 1 << 20;
    EXPECT_GE(allocations_during([] { const Pages pages(kSize); }).bytes, kSize);
}

TEST(Engine, ForgetsThePlansOfShapesThatItHasNotSeenForLong) {
    const Engine engine(transformer_model(), settings_for(1), Logger());
    for (int64_t length = 1; length <= 70; ++length) {
        // Sizes get a plan of their own when they come back after others.
        for (const int64_t batch : {1, 2, 1}) {
            engine.run(token_inputs(batch, length), {});
        }
    }
    EXPECT_EQ(surplus_of_run(engine, token_inputs(1, 69)).count, 0U);
    EXPECT_GT(surplus_of_run(engine, token_inputs(1, 1)).count, 0U);
}

}  // namespace
}  // namespace sardonyx
