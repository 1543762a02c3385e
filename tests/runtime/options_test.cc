#include <sched.h>

#include <thread>

#include "core/platform/cpu_features.h"
#include "runtime/session/thread_counts.h"
#include "tests/core/error_matcher.h"
#include "tests/runtime/model_files.h"
#include "tests/runtime/process_usage.h"

namespace sardonyx {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Pair;

class Options : public testing::Test {
public:
    Options() {
        options.set_log_callback([this](const LogRecord& record) {
            messages.push_back(std::string(record.logger_id) + ": " + std::string(record.message));
        });
    }

    [[nodiscard]] Session load(const Environment& environment = {}) const {
        return session_of(wire::arithmetic_model(), options, environment);
    }

    static void run(const Session& session, int64_t length = 1) {
        static_cast<void>(session.run({{"x", Tensor(ElementType::kFloat32, {length})}}, {"root"}));
    }

    SessionOptions options;
    std::vector<std::string> messages;
};

TEST_F(Options, NothingIsSaidByDefault) {
    run(load());
    EXPECT_THAT(messages, IsEmpty());
}

TEST_F(Options, VerbosityAddsPlansAndThenTheirSteps) {
    const auto last_message = [&](int verbosity) {
        options.set_log_level(LogLevel::kVerbose).set_log_id("mine").set_log_verbosity(verbosity);
        run(load());
        return messages.back();
    };
    EXPECT_THAT(last_message(0), HasSubstr("mine: the optimised graph"));
    EXPECT_THAT(last_message(1), testing::AllOf(HasSubstr("a new plan has 2 steps"), Not(HasSubstr("Sqrt"))));
    EXPECT_THAT(last_message(2), HasSubstr("Sqrt(float[1]) on cpu"));
}

TEST_F(Options, AnEnvironmentsLoggingServesSessionsThatSetNone) {
    const Environment environment(EnvironmentOptions().set_log_id("shared").set_log_callback(
        [&](const LogRecord& record) { messages.emplace_back(record.logger_id); }));
    session_of(wire::arithmetic_model(), SessionOptions().set_config_entry("odd", "1"), environment);
    EXPECT_THAT(messages, ElementsAre("shared"));
}

TEST_F(Options, AnUnknownKeyGetsAWarningWithTheNearestKnownOne) {
    options.set_config_entry("session.intraop.allow_spining", "0").add_provider("cpu", {{"memory_limt", "1"}});
    run(load());
    EXPECT_THAT(messages, ElementsAre(HasSubstr("'session.intra_op.allow_spinning'"), HasSubstr("'memory_limit'")));
}

TEST_F(Options, BadAndContradictoryValuesAreRefused) {
    options.set_config_entry("cpu.float32_product", "blas");
    EXPECT_THAT([&] { return load(); }, is_refused_with("or forced_bfloat16, not 'blas'"));
    options.set_config_entry("cpu.float32_product", "eigen").set_config_entry("session.intra_op.allow_spinning", "0");
    options.set_config_entry("session.intra_op.spin_duration_us", "50");
    EXPECT_THAT([&] { return load(); }, is_refused_with("spinning is switched off"));
}

TEST_F(Options, ProviderOptionsMergeKeyByKeyUnderAnyOfTheProvidersNames) {
    options.add_provider("cuda", {{"device_id", "1"}, {"arena", "0"}});
    options.add_provider("CUDAExecutionProvider", {{"device_id", "2"}}).set_memory_arena(false).set_memory_limit(9);
    EXPECT_THAT(options.provider_options("cuda"), ElementsAre(Pair("arena", "0"), Pair("device_id", "2")));
    EXPECT_THAT(options.provider_options("cpu"), ElementsAre(Pair("arena", "0"), Pair("memory_limit", "9")));
    EXPECT_THAT([&] { options.add_provider("cude"); }, is_refused_with("there is no provider 'cude'"));
}

TEST_F(Options, AProviderThatIsNotInThisBuildIsNeverPassedOver) {
    options.add_provider("TensorrtExecutionProvider");
    EXPECT_THAT([&] { return load(); }, fails_with(ErrorCode::kProviderUnavailable, "not in this build"));
}

TEST_F(Options, ASessionIsDeafToLaterChanges) {
    const Session session = load();
    options.set_log_level(LogLevel::kVerbose).set_log_verbosity(2).set_memory_limit(1);
    run(session, 1000);
    EXPECT_THAT(messages, IsEmpty());
}

TEST_F(Options, AFreeDimensionCanBeFixedByNameOrDenotation) {
    options.override_free_dimension_by_denotation("DATA_BATCH", 4).override_free_dimension("lenght", 5);
    const Session session = load();
    EXPECT_EQ(session.inputs().at(0).shape.value().at(0).size, 4);
    EXPECT_EQ(session.outputs().at(0).shape.value().at(0).size, 4);
    EXPECT_THAT([&] { run(session, 5); }, is_refused_with("the model expects [4]"));
    EXPECT_THAT(messages, ElementsAre(HasSubstr("no input has a dimension 'lenght'")));

    options.override_free_dimension("length", 5);
    EXPECT_THAT([&] { return load(); }, testing::Throws<Error>(testing::Property(&Error::what, HasSubstr("is 5"))));
}

TEST_F(Options, SessionsUseTheirEnvironmentsThreadsUnlessTheySetACount) {
    const Environment environment(EnvironmentOptions().set_global_threads(8));
    const auto before = count_threads();
    const std::vector<Session> sharing{load(environment), load(environment), load(environment)};
    EXPECT_LE(count_threads(), before);
    options.set_intra_op_threads(8);
    const Session apart = load(environment);
    EXPECT_GT(count_threads(), before);
}

TEST(ThreadCounts, InterOpWorkNeverAddsThreadsBeyondTheCores) {
    const auto pool = make_thread_pool(1, 4000, ThreadPool::kUsualSpin);
    EXPECT_EQ(pool->runner_count(), available_cores());
    EXPECT_EQ(pool->thread_count(), 1);
}

TEST(ThreadCounts, ThoseWhoSetNoneShareOnePoolWhileAnyLives) {
    std::shared_ptr<ThreadPool> first = make_thread_pool(0, 0, ThreadPool::kUsualSpin);
    EXPECT_EQ(make_thread_pool(0, 0, ThreadPool::kUsualSpin), first);
    EXPECT_NE(make_thread_pool(available_cores(), 0, ThreadPool::kUsualSpin), first);

    const std::chrono::microseconds unusual_spin(7);
    first = make_thread_pool(0, 0, unusual_spin);
    EXPECT_NE(make_thread_pool(0, 0, ThreadPool::kUsualSpin), first);
    const std::weak_ptr<ThreadPool> watched = first;
    first.reset();
    EXPECT_TRUE(watched.expired());
}

TEST(ThreadCounts, TheDefaultFollowsTheAffinity) {
    std::jthread([] {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(sched_getcpu(), &one);
        ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
        EXPECT_EQ(make_thread_pool(0, 0, ThreadPool::kUsualSpin)->thread_count(), 1);
    }).join();
}

}  // namespace
}  // namespace sardonyx
