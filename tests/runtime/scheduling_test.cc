#include <set>
#include <thread>

#include "graph/ops/axes.h"
#include "runtime/planning/planner.h"
#include "runtime/session/engine.h"
#include "tests/core/error_matcher.h"
#include "tests/runtime/call_log.h"
#include "tests/runtime/sample_models.h"

namespace sardonyx {
namespace {

using testing::ElementsAre;

constexpr int64_t kWidth = 32;

Settings in_mode(ExecutionMode mode, int threads, bool memory_pattern = true) {
    Settings settings = settings_for(threads, true, memory_pattern);
    settings.mode = mode;
    return settings;
}

std::vector<NamedValue> rows(int64_t count, int64_t width = kWidth) {
    std::mt19937 random(count);
    return {{"x", random_tensor({count, width}, random)}};
}

/// Branches, joins, views, steps that run in place and several outputs.
Model tangled_model(unsigned seed) {
    std::mt19937 random(seed);
    ModelSketch writer;
    std::vector<Edge*> values{writer.input("x", {kWidth, kWidth})};
    const auto pick = [&] { return values[values.size() - 1 - random() % std::min<size_t>(values.size(), 8)]; };
    for (int index = 0; index < 60; ++index) {
        Edge* first = pick();
        const std::array<std::function<Edge*()>, 5> makers{
            [&] { return writer.add("Tanh", {first}); }, [&] { return writer.add("Add", {first, pick()}); },
            [&] { return writer.linear(first, kWidth, kWidth); },
            [&] { return writer.add("MatMul", {writer.add("Softmax", {first}), pick()}); },
            [&] { return writer.builder().transpose(first, {1, 0}); }};
        values.push_back(makers.at(random() % makers.size())());
    }
    std::erase_if(values, [](const Edge* value) { return !value->uses().empty(); });
    return writer.finish(values);
}

/// Each tower has as many layers as its entry in `depths`, and its own activation.
Model towers(const std::vector<int>& depths, int64_t width) {
    constexpr std::array<std::string_view, 3> kActivations{"Softmax", "LogSoftmax", "Erf"};
    ModelSketch writer;
    Edge* x = writer.input("x", {writer.symbol(), width});
    std::vector<Edge*> tops;
    for (const int depth : depths) {
        Edge* top = x;
        for (int layer = 0; layer < depth; ++layer) {
            top = writer.add(kActivations.at(tops.size()), {writer.linear(top, width, width)});
        }
        tops.push_back(top);
    }
    return writer.finish({writer.add("Concat", tops, AlongAxis(1))});
}

/// Hundreds of results wait for one join. Each branch also has a buffer that the next could take, if they ran in turn.
Model wide_model() {
    ModelSketch writer;
    Edge* x = writer.input("x", {kWidth, kWidth});
    std::vector<Edge*> tops(400);
    for (Edge*& top : tops) {
        top = writer.linear(writer.add("Tanh", {writer.linear(x, kWidth, kWidth)}), kWidth, kWidth);
    }
    return writer.finish({writer.add("Concat", tops, AlongAxis(1))});
}

std::unique_ptr<SizedPlan> plan_of(const Engine& engine, const std::vector<NamedValue>& inputs, ExecutionMode mode,
                                   int threads) {
    ThreadPool pool(threads, threads);
    return make_plan(engine.program().segments().front(), {&inputs.at(0).value.tensor(), 1}, pool, mode);
}

std::set<size_t> descendants_of(const Region& region, size_t task) {
    std::set<size_t> found{task};
    for (const size_t reached : found) {  // Successors have higher numbers, so the loop gets to them.
        found.insert(region.tasks[reached].successors.begin(), region.tasks[reached].successors.end());
    }
    return found;
}

/// Whether one of two steps writes to bytes of the slab, or to an output, that the other uses.
bool would_race(const SizedPlan& plan, size_t left, size_t right) {
    bool races = false;
    plan.plan()->steps[left].for_each_buffer([&](size_t first, bool first_writes) {
        plan.plan()->steps[right].for_each_buffer([&](size_t second, bool second_writes) {
            const std::span<const size_t> offsets = plan.slab_offsets();
            const std::span<const size_t> sizes = plan.sizes();
            const bool overlap = plan.blocks()[first].kind == Buffer::Kind::kTemporary &&
                                 plan.blocks()[second].kind == Buffer::Kind::kTemporary &&
                                 offsets[first] < offsets[second] + sizes[second] &&
                                 offsets[second] < offsets[first] + sizes[first];
            races |= (first_writes || second_writes) && (first == second || overlap);
        });
    });
    return races;
}

/// Returns the number of pairs of steps that may run at once.
int expect_no_race(const SizedPlan& plan, const Region& region) {
    int pairs = 0;
    for (size_t first = 0; first < region.tasks.size(); ++first) {
        const std::set<size_t> later = descendants_of(region, first);
        for (size_t second = first + 1; second < region.tasks.size(); ++second) {
            for (const size_t left : later.contains(second) ? std::vector<size_t>() : region.tasks[first].steps) {
                for (const size_t right : region.tasks[second].steps) {
                    EXPECT_FALSE(would_race(plan, left, right)) << "steps " << left << " and " << right;
                    ++pairs;
                }
            }
        }
    }
    return pairs;
}

TEST(Scheduling, StepsThatMayRunAtOnceShareNoMemoryAndOthersDo) {
    int pairs = 0;
    for (unsigned seed = 0; seed < 40; ++seed) {
        const Engine engine(tangled_model(seed), settings_for(1), Logger());
        const std::unique_ptr<SizedPlan> plan = plan_of(engine, rows(kWidth), ExecutionMode::kParallel, 4);
        size_t unshared_size = 0;
        for (size_t buffer = 0; buffer < plan->blocks().size(); ++buffer) {
            unshared_size += plan->blocks()[buffer].kind == Buffer::Kind::kTemporary ? plan->sizes()[buffer] : 0;
        }
        EXPECT_LT(plan->slab_size(), unshared_size) << "seed " << seed;
        for (const Region& region : plan->regions()) {
            pairs += expect_no_race(*plan, region);
        }
    }
    EXPECT_GT(pairs, 10'000);
}

TEST(Scheduling, EveryModeAndThreadCountGivesTheSameBitsToConcurrentCallers) {
    for (unsigned seed = 0; seed < 12; ++seed) {
        const std::vector<Value> expected =
            Engine(tangled_model(seed), settings_for(1), Logger()).run(rows(kWidth), {});
        const ExecutionMode mode = seed % 3 == 0 ? ExecutionMode::kAuto : ExecutionMode::kParallel;
        const Engine engine(tangled_model(seed), in_mode(mode, 2 + static_cast<int>(seed % 4), seed % 2 == 0),
                            Logger());
        std::array<std::jthread, 2> callers;
        for (std::jthread& caller : callers) {
            caller = std::jthread([&] {
                for (int run = 0; run < 10; ++run) {
                    EXPECT_TRUE(are_identical(engine.run(rows(kWidth), {}), expected)) << "seed " << seed;
                }
            });
        }
    }
}

TEST(Scheduling, ACrowdedPlanHasNoRaceAndGivesTheSequentialBits) {
    const Engine engine(wide_model(), in_mode(ExecutionMode::kParallel, 4), Logger());
    const std::unique_ptr<SizedPlan> plan = plan_of(engine, rows(kWidth), ExecutionMode::kParallel, 4);
    std::vector<Lifetime> lifetimes;
    for (const Buffer& buffer : plan->plan()->buffers) {
        if (buffer.kind == Buffer::Kind::kTemporary) {
            lifetimes.push_back(buffer.lifetime);
        }
    }
    ASSERT_TRUE(are_crowded(lifetimes));
    ASSERT_EQ(plan->regions().size(), 1U);
    EXPECT_GT(expect_no_race(*plan, plan->regions()[0]), 0);

    const std::vector<Value> expected =
        Engine(wide_model(), in_mode(ExecutionMode::kSequential, 1), Logger()).run(rows(kWidth), {});
    for (int run = 0; run < 10; ++run) {
        EXPECT_TRUE(are_identical(engine.run(rows(kWidth), {}), expected));
    }
}

TEST(Scheduling, TheCriticalPathComesFirst) {
    const Engine engine(towers({1, 5, 3}, kWidth), settings_for(1), Logger());
    const std::unique_ptr<SizedPlan> plan = plan_of(engine, rows(4), ExecutionMode::kParallel, 2);
    ASSERT_EQ(plan->regions().size(), 1U);
    std::vector<size_t> lengths;
    for (const Task& task : plan->regions()[0].tasks) {
        lengths.push_back(task.steps.size());
    }
    EXPECT_THAT(lengths, ElementsAre(10, 6, 2));
}

TEST(Scheduling, AutoTakesBranchesOfSmallStepsAndLeavesLargeAndTinyOnes) {
    const auto is_concurrent = [](const std::vector<int>& depths, int64_t count, int64_t width, int threads) {
        const Engine engine(towers(depths, width), settings_for(1), Logger());
        return !plan_of(engine, rows(count, width), ExecutionMode::kAuto, threads)->regions().empty();
    };
    EXPECT_TRUE(is_concurrent({8, 8}, 8, 64, 2));
    EXPECT_TRUE(is_concurrent({8, 8}, 8, 64, 64));
    EXPECT_FALSE(is_concurrent({8, 8}, 8, 64, 1));
    EXPECT_FALSE(is_concurrent({1, 1}, 1, 8, 2)) << "too little to hand over";
    EXPECT_FALSE(is_concurrent({1, 1, 1}, 512, 256, 2)) << "each step fills the threads";
}

TEST(Scheduling, AnErrorInOneBranchEndsThatRunAndSparesOthers) {
    const auto model = [] {
        ModelSketch writer;
        Edge* x = writer.input("x", {writer.symbol(), kWidth});
        Edge* picked =
            writer.add("Gather", {writer.linear(x, kWidth, kWidth), writer.input("row", {}, ElementType::kInt64)});
        for (int layer = 0; layer < 20; ++layer) {
            x = writer.linear(x, kWidth, kWidth);
        }
        return writer.finish({writer.add("Add", {x, picked})});
    };
    const auto inputs = [](double row) {
        return std::vector<NamedValue>{rows(64)[0], {"row", scalar_tensor(ElementType::kInt64, row)}};
    };
    for (const bool memory_pattern : {true, false}) {
        const Engine engine(model(), in_mode(ExecutionMode::kParallel, 3, memory_pattern), Logger());
        const std::vector<Value> expected = engine.run(inputs(1), {});
        const std::jthread failing([&] {
            for (int run = 0; run < 50; ++run) {
                EXPECT_THAT([&] { engine.run(inputs(64), {}); }, is_refused_with("Gather(float[64, 32], int64[])"));
            }
        });
        for (int run = 0; run < 50; ++run) {
            EXPECT_TRUE(are_identical(engine.run(inputs(1), {}), expected));
        }
    }
}

TEST(Scheduling, AskingForOneOutputComputesOnlyWhatItNeeds) {
    ModelSketch writer;
    Edge* shared = writer.add("Exp", {writer.input("x", {writer.symbol(), kWidth})});
    const Engine engine(writer.finish({writer.add("Sin", {shared}), writer.add("Cos", {shared})}), settings_for(1),
                        Logger());
    CallLog log;
    const std::vector<Value> one = engine.run(rows(2), {engine.interface().outputs()[1].name}, {.observer = &log});
    EXPECT_THAT(log.calls, ElementsAre("cpu:Exp", "cpu:Cos"));
    EXPECT_TRUE(are_identical(one, {engine.run(rows(2), {})[1]}));
}

}  // namespace
}  // namespace sardonyx
