#include <gtest/gtest.h>

#include "graph/ops/axes.h"
#include "runtime/execution/program.h"
#include "tests/runtime/sample_models.h"

namespace sardonyx {
namespace {

constexpr int64_t kSide = 64;
constexpr size_t kMatrixBytes = kSide * kSide * sizeof(float);

/// Plans a graph as it is written, with no optimiser, for a square input.
class Planning : public testing::Test {
public:
    const SizedPlan& plan(const std::vector<Edge*>& outputs) {
        const Program& program = program_.emplace(writer.finish(outputs).graph, binder_);
        EXPECT_EQ(program.segments().size(), 1U);
        const Tensor square(ElementType::kFloat32, {kSide, kSide});
        plan_ = make_plan(program.segments().front(), {&square, 1}, pool_, ExecutionMode::kSequential);
        return *plan_;
    }

    /// Gives the latest plan another number of rows. False if it does not serve them.
    bool resize(int64_t rows) {
        const Tensor input(ElementType::kFloat32, {rows, kSide});
        std::vector<int64_t> values;
        if (!plan_->plan()->solve({&input, 1}, values) || !plan_->resize(values, 1)) {
            return false;
        }
        plan_->place(ExecutionMode::kSequential, pool_, true);
        return true;
    }

    /// A product cannot run in place, and this kind needs no scratch.
    Edge* product(Edge* rows) { return writer.add("MatMul", {rows, writer.weights({kSide, kSide})}); }

    ModelSketch writer;
    Edge* x = writer.input("x", {writer.symbol(), kSide});

private:
    ProviderSet providers_{{}, {}, {}, {}};
    ThreadPool pool_{1};
    Binder binder_{providers_, pool_};
    std::optional<Program> program_;
    std::unique_ptr<SizedPlan> plan_;
};

TEST_F(Planning, AChainTakesTurnsInTwoBuffers) {
    Edge* last = x;
    for (int layer = 0; layer < 8; ++layer) {
        last = product(last);
    }
    const SizedPlan& result = plan({last});
    EXPECT_EQ(result.stages().size(), 8U);
    EXPECT_EQ(result.slab_size(), 2 * kMatrixBytes);
}

TEST_F(Planning, ElementwiseStepsRunInPlace) {
    EXPECT_EQ(plan({product(writer.add("Tanh", {writer.add("Relu", {product(x)})}))}).slab_size(), kMatrixBytes);
}

TEST_F(Planning, AnElementwiseChainRunsInTheOutputAndSparesTheInput) {
    const SizedPlan& result = plan({writer.add("Exp", {writer.add("Tanh", {writer.add("Relu", {x})})})});
    EXPECT_EQ(result.slab_size(), 0U);
    ASSERT_EQ(result.stages().size(), 3U);
    for (const Step& step : result.plan()->steps) {
        EXPECT_EQ(result.plan()->buffers[step.outputs[0].buffer].kind, Buffer::Kind::kOutput);
    }
}

TEST_F(Planning, AValueThatAViewStillNeedsIsNotOverwritten) {
    Edge* shared = product(x);
    Edge* view = writer.builder().transpose(shared, {1, 0});
    const SizedPlan& result = plan({writer.add("Add", {writer.add("Relu", {shared}), view})});
    ASSERT_EQ(result.stages().size(), 3U);
    EXPECT_NE(result.plan()->steps[1].outputs[0].buffer, result.plan()->steps[0].outputs[0].buffer);
}

TEST_F(Planning, ViewsAndArithmeticOnShapesLeaveNoStep) {
    Builder& builder = writer.builder();
    Edge* rows = writer.add("Gather", {writer.add("Shape", {x}), builder.integers({0})});
    Edge* split = builder.reshape(x, writer.add("Concat", {rows, builder.integers({4, -1})}, AlongAxis(0)));
    Edge* sliced =
        writer.add("Slice", {builder.transpose(split, {1, 0, 2}), builder.integers({1}), builder.integers({2})});
    Edge* expanded = writer.add("Expand", {sliced, builder.integers({3, 1, 1})});
    const SizedPlan& result = plan({writer.add("Flatten", {writer.add("Relu", {expanded})})});
    EXPECT_EQ(result.stages().size(), 1U);
    EXPECT_EQ(result.slab_size(), 0U);
    EXPECT_EQ(to_string(result.outputs()[0].shape), "[3, 1024]");
}

TEST_F(Planning, AnOutputThatViewsTheInputIsCopied) {
    const SizedPlan& result = plan({writer.add("Flatten", {x})});
    ASSERT_EQ(result.stages().size(), 1U);
    EXPECT_EQ(result.plan()->buffers[result.plan()->steps[0].outputs[0].buffer].kind, Buffer::Kind::kOutput);
}

TEST_F(Planning, OtherSizesGetTheSameTightPattern) {
    const SizedPlan& result = plan({product(product(product(product(x))))});
    for (const int64_t rows : {2, 65, 3, 1000}) {
        ASSERT_TRUE(resize(rows));
        EXPECT_EQ(result.slab_size(), 2 * rows * kSide * sizeof(float));
        EXPECT_EQ(result.outputs()[0].shape, (Shape{rows, kSide}));
    }
    EXPECT_FALSE(resize(1));
}

TEST_F(Planning, WhatAShapeFunctionRequiresBecomesAGuard) {
    const SizedPlan& result =
        plan({writer.add("Relu", {writer.builder().reshape(x, writer.builder().integers({-1, 256}))})});
    ASSERT_TRUE(resize(12));
    EXPECT_EQ(result.outputs()[0].shape, (Shape{3, 256}));
    EXPECT_FALSE(resize(13));
    EXPECT_FALSE(resize(0));
}

TEST_F(Planning, ASizeThatMustFitAWeightIsTiedToIt) {
    plan({writer.add("Add", {x, writer.weights({kSide, 1})})});
    EXPECT_TRUE(resize(kSide));
    EXPECT_FALSE(resize(kSide + 1));
}

TEST(RecentCache, IsBoundedAndKeepsWhatIsInUse) {
    const auto key = [](int index) { return PlanKey{static_cast<std::byte>(index)}; };
    RecentCache<PlanKey, const Plan> cache;
    std::vector<std::weak_ptr<const Plan>> plans;
    for (int index = 0; index < 200; ++index) {
        const auto plan = std::make_shared<const Plan>();
        plans.push_back(plan);
        cache.insert(key(index), plan);
        ASSERT_NE(cache.find(key(0)), nullptr);
    }
    EXPECT_EQ(std::ranges::count(plans, false, &std::weak_ptr<const Plan>::expired), 16);
    EXPECT_EQ(cache.find(key(1)), nullptr);
    EXPECT_EQ(cache.find(key(199)).get(), plans.back().lock().get());
}

}  // namespace
}  // namespace sardonyx
