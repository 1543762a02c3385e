#include <gmock/gmock.h>

#include <atomic>
#include <optional>

#include "core/fail.h"
#include "runtime/session/engine.h"
#include "sardonyx/sardonyx.h"
#include "tests/runtime/model_files.h"
#include "tests/runtime/process_usage.h"
#include "tests/runtime/sample_models.h"
#include "tests/runtime/thread_gate.h"
#include "tests/support/allocation_gate.h"

namespace sardonyx {
namespace {

using Inputs = std::vector<NamedValue>;

const std::filesystem::path kClassifier = "examples/shapes/shapes.onnx";

Inputs drawing() {
    return {{"image", load_value("examples/shapes/triangle.npy").value}};
}

/// Returns false if `action` makes too few allocations for that one to fail. It may do without, or say what happened.
bool with_failing_allocation(int64_t index, FunctionRef<void()> action) {
    std::atomic<int64_t> made = 0;
    try {
        with_allocation_gate([&](size_t /*size*/) { return made++ != index; }, action);
    } catch (const Error& error) {
        EXPECT_THAT(error.what(), testing::ContainsRegex("out of memory|Cannot allocate memory")) << index;
        EXPECT_GT(made, index);
    }
    return made > index;
}

/// An engine leaves to its session the turning of every failure into an `Error`.
template <typename Action>
void as_in_a_session(const Action& action) {
    try {
        action();
    } catch (...) {
        rethrow_with_context("");
    }
}

/// Calls `attempt` with each index until it returns false, and checks that it leaves nothing behind.
void for_each_allocation(FunctionRef<bool(int64_t)> attempt) {
    attempt(std::numeric_limits<int64_t>::max());  // Tables that are built on first use stay.
    int64_t index = 0;
    for (bool has_failed = true; has_failed && !testing::Test::HasFailure(); ++index) {
        const std::ptrdiff_t live = live_allocations();
        has_failed = attempt(index);
        EXPECT_EQ(live_allocations() - live, 0) << "after the failure of allocation " << index;
    }
    EXPECT_GT(index, 2);
}

/// A node whose folding failed is computed by the run, perhaps in another order.
void expect_close(const std::vector<Value>& actual, const std::vector<Value>& expected) {
    EXPECT_THAT(elements_of(actual.at(0)), testing::Pointwise(testing::FloatNear(1e-5F), elements_of(expected.at(0))));
}

TEST(FailedAllocation, DuringALoadGivesAnErrorAndLeaksNothing) {
    const Inputs inputs = drawing();
    const SessionOptions options = SessionOptions().set_intra_op_threads(2);
    const std::vector<Value> expected = Session(kClassifier, options).run(inputs);
    const std::ptrdiff_t files = count_open_files();
    for_each_allocation([&](int64_t index) {
        const Environment environment;
        std::optional<Session> session;
        const bool has_failed =
            with_failing_allocation(index, [&] { session.emplace(kClassifier, options, environment); });
        expect_close((session ? *session : Session(kClassifier, options, environment)).run(inputs), expected);
        return has_failed;
    });
    EXPECT_EQ(count_open_files(), files);
}

TEST(FailedAllocation, WhileALoopIsLoadedAndRunGivesAnErrorAndLeaksNothing) {
    const std::string file = wire::endless_model();
    const Inputs inputs{{"go", Tensor(ElementType::kBool, {})}, {"x", vector_of({1, 2})}};
    const SessionOptions options;
    for_each_allocation([&](int64_t index) {
        const Environment environment;
        std::optional<Session> session;
        const bool has_failed = with_failing_allocation(index, [&] {
            session = session_of(file, options, environment);
            static_cast<void>(session->run(inputs));
        });
        if (session) {
            EXPECT_THAT(elements_of(session->run(inputs).at(0)), testing::ElementsAre(1, 2));
        }
        return has_failed;
    });
}

class FailedAllocationInARun : public testing::TestWithParam<std::tuple<bool, ExecutionMode>> {
public:
    /// The runs meet a new shape, a resized plan and a cached one.
    static void check(Model (*make_model)(), const std::vector<Inputs>& runs) {
        const auto [has_arena_and_pattern, mode] = GetParam();
        Settings settings = settings_for(2, has_arena_and_pattern, has_arena_and_pattern);
        settings.mode = mode;
        std::vector<std::vector<Value>> expected;
        expected.reserve(runs.size());
        for (const Engine engine(make_model(), settings, Logger()); const Inputs& inputs : runs) {
            expected.push_back(engine.run(inputs, {}));
        }
        for_each_allocation([&](int64_t index) {
            const Engine engine(make_model(), settings, Logger());
            const bool has_failed = with_failing_allocation(index, [&] {
                for (const Inputs& inputs : runs) {
                    as_in_a_session([&] { engine.run(inputs, {}); });
                }
            });
            for (size_t run = runs.size(); run-- > 0;) {
                EXPECT_TRUE(are_identical(engine.run(runs[run], {}), expected[run])) << "after allocation " << index;
            }
            return has_failed;
        });
    }
};

TEST_P(FailedAllocationInARun, OfAConvolutionalModelLeavesItWorking) {
    check(convolutional_model, {image_inputs(1, 6), image_inputs(1, 8), image_inputs(1, 6)});
}

TEST_P(FailedAllocationInARun, OfATransformerLeavesItWorking) {
    check(transformer_model, {token_inputs(1, 2), token_inputs(1, 3), token_inputs(1, 2)});
}

INSTANTIATE_TEST_SUITE_P(Settings, FailedAllocationInARun,
                         testing::Values(std::tuple(true, ExecutionMode::kAuto),
                                         std::tuple(false, ExecutionMode::kParallel)));

/// The code of the error, if there is one.
std::optional<ErrorCode> failure_with_threads(int count, FunctionRef<void()> action) {
    std::optional<ErrorCode> code;
    const bool was_refused = with_threads_limited_to(count, [&] {
        try {
            action();
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), testing::HasSubstr("thread"));
            code = error.code();
        }
    });
    EXPECT_EQ(was_refused, code.has_value());
    return code;
}

TEST(FailedThread, OfASessionOrAnEnvironmentGivesAnErrorAndLeaksNothing) {
    constexpr int kThreads = 5;
    const auto load = [] {
        const Session session(kClassifier, SessionOptions().set_intra_op_threads(kThreads), Environment());
    };
    const auto start = [] { const Environment environment(EnvironmentOptions().set_global_threads(kThreads)); };
    EXPECT_EQ(failure_with_threads(kThreads - 1, load), std::nullopt);
    const std::ptrdiff_t live = live_allocations();
    for (int started = 0; started < kThreads - 1; ++started) {
        EXPECT_EQ(failure_with_threads(started, load), ErrorCode::kOutOfMemory);
        EXPECT_EQ(failure_with_threads(started, start), ErrorCode::kOutOfMemory);
        EXPECT_EQ(live_allocations(), live);
    }
}

TEST(FailedThread, OfAnAsynchronousRunLeavesTheSessionWorking) {
    const Session session(kClassifier);
    const Inputs inputs = drawing();
    EXPECT_EQ(failure_with_threads(0, [&] { session.run_async(inputs).get(); }), ErrorCode::kOutOfMemory);
    EXPECT_TRUE(are_identical(session.run_async(inputs).get(), session.run(inputs)));
}

}  // namespace
}  // namespace sardonyx
