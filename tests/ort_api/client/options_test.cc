#include <cpu_provider_factory.h>
#include <dlfcn.h>

#include <filesystem>
#include <fstream>

#include "fixture.h"

namespace {

std::string contents_of(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

auto thread_count() {
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

void append_to_log(void* log, OrtLoggingLevel /*level*/, const char* /*category*/, const char* id,
                   const char* /*location*/, const char* message) {
    *static_cast<std::string*>(log) += std::string(id) + ": " + message + "\n";
}

/// What a session says as it loads, with the optimised graph.
std::string log_of(Ort::SessionOptions& options) {
    std::string log;
    Ort::ThrowOnError(Ort::GetApi().SetUserLoggingFunction(options, append_to_log, &log));
    options.SetLogSeverityLevel(0);
    const Ort::Session session(Ort::Env(), "affine.onnx", options);
    return log;
}

TEST(Shared, TheSettingsThatLeaveResultsAlone) {
    Ort::Env env;
    env.EnableTelemetryEvents().DisableTelemetryEvents();
    Ort::SessionOptions options;
    options.SetExecutionMode(ORT_PARALLEL).SetInterOpNumThreads(2).SetDeterministicCompute(true);
    options.EnableMemPattern().DisableMemPattern().EnableCpuMemArena().DisableCpuMemArena();
    Ort::ThrowOnError(OrtSessionOptionsAppendExecutionProvider_CPU(options, 1));
    const std::string bytes = contents_of("affine.onnx");
    const Ort::PrepackedWeightsContainer weights;

    Ort::Session from_bytes(env, bytes.data(), bytes.size(), options);
    Ort::Session sharing_bytes(env, bytes.data(), bytes.size(), options, weights);
    Ort::Session sharing_file(env, "affine.onnx", options, weights);
    for (Ort::Session* session : {&from_bytes, &sharing_bytes, &sharing_file}) {
        EXPECT_THAT(run_affine(*session), ElementsAre(12, 23));
    }
    EXPECT_THAT(Ort::GetAvailableProviders(), testing::Contains("CPUExecutionProvider"));
}

TEST(Shared, SessionsShareGlobalThreads) {
    Ort::ThreadingOptions threading;
    threading.SetGlobalIntraOpNumThreads(4).SetGlobalInterOpNumThreads(1).SetGlobalSpinControl(0);
    const auto before = thread_count();
    const Ort::Env env(threading);
    Ort::SessionOptions options;
    options.SetIntraOpNumThreads(6);

    Ort::SessionOptions sharing = options.Clone();
    sharing.DisablePerSessionThreads();
    Ort::Session first(env, "affine.onnx", sharing);
    Ort::Session second(env, "affine.onnx", sharing);
    EXPECT_EQ(run_affine(first), run_affine(second));
    EXPECT_EQ(thread_count() - before, 3);

    const Ort::Session alone(env, "affine.onnx", options);
    EXPECT_EQ(thread_count() - before, 3 + 5);
}

TEST(Shared, FreeDimensionsAreFixedByNameOrDenotation) {
    const Ort::Env env;
    Ort::SessionOptions named;
    Ort::SessionOptions denoted;
    named.AddFreeDimensionOverrideByName("batch", 5);
    // The C++ wrapper of this name calls the other function.
    Ort::ThrowOnError(Ort::GetApi().AddFreeDimensionOverride(denoted, "DATA_BATCH", 5));
    for (const Ort::SessionOptions* options : {&named, &denoted}) {
        const Ort::Session session(env, "affine.onnx", *options);
        EXPECT_THAT(session.GetInputTypeInfo(0).GetTensorTypeAndShapeInfo().GetShape(), ElementsAre(5, 2));
    }
}

TEST(Shared, AnInitializerIsReplaced) {
    const Ort::Env env;
    std::array<float, 2> weights{5, 7};
    const int64_t size = 2;
    const Ort::Value value = Ort::Value::CreateTensor(host(), weights.data(), 2, &size, 1);
    Ort::SessionOptions options;
    options.AddInitializer("weights", value);
    Ort::Session session(env, "affine.onnx", options);
    EXPECT_THAT(run_affine(session), ElementsAre(15, 27));
}

TEST(Shared, TheOptimisedModelIsSaved) {
    const Ort::Env env;
    Ort::SessionOptions options;
    options.SetGraphOptimizationLevel(ORT_ENABLE_BASIC).SetOptimizedModelFilePath("saved.onnx");
    std::filesystem::remove("saved.onnx");
    const Ort::Session saving(env, "affine.onnx", options);
    Ort::Session saved(env, "saved.onnx", Ort::SessionOptions());
    EXPECT_THAT(run_affine(saved), ElementsAre(12, 23));
}

TEST(Shared, AProfileIsWritten) {
    const Ort::Env env;
    Ort::AllocatorWithDefaultOptions allocator;
    Ort::SessionOptions options;
    options.EnableProfiling("trace");
    Ort::Session profiled(env, "affine.onnx", options);
    options.DisableProfiling();
    Ort::Session plain(env, "affine.onnx", options);
    run_affine(profiled);

    EXPECT_GT(profiled.GetProfilingStartTimeNs(), 0);
    const std::string path = profiled.EndProfilingAllocated(allocator).get();
    EXPECT_THAT(path, testing::ContainsRegex("trace_.*\\.json$"));
    EXPECT_THAT(contents_of(path), HasSubstr("Add"));
    EXPECT_STREQ(plain.EndProfilingAllocated(allocator).get(), "");
}

TEST(Shared, ConfigEntriesAreReadBack) {
    Ort::SessionOptions options;
    options.AddConfigEntry("session.intra_op.allow_spinning", "0");
    EXPECT_EQ(options.Clone().GetConfigEntry("session.intra_op.allow_spinning"), "0");
    EXPECT_FALSE(options.HasConfigEntry("absent"));
    EXPECT_THAT([&] { options.GetConfigEntry("absent"); }, fails_with(ORT_INVALID_ARGUMENT, "absent"));
}

TEST(Shared, BadModelsHaveTheirCodes) {
    const Ort::Env env;
    const Ort::SessionOptions options;
    EXPECT_THAT([&] { Ort::Session(env, "absent.onnx", options); }, fails_with(ORT_NO_SUCHFILE, "absent.onnx"));
    EXPECT_THAT([&] { Ort::Session(env, "not a model", 11, options); }, fails_with(ORT_INVALID_PROTOBUF));
}

TEST(Ours, TheLibraryIsSardonyx) {
    EXPECT_THAT(Ort::GetBuildInfoString(), testing::StartsWith("Sardonyx "));
    EXPECT_THAT([] { Ort::LoraAdapter::CreateLoraAdapter("adapter", nullptr); },
                fails_with(ORT_NOT_IMPLEMENTED, "CreateLoraAdapter"));
}

TEST(Ours, TheLevelAndDisabledPassesDecideTheGraph) {
    Ort::SessionOptions options;
    options.SetLogId("mine");
    EXPECT_THAT(log_of(options), testing::AllOf(HasSubstr("mine: "), testing::Not(HasSubstr("Identity("))));

    Ort::SessionOptions unoptimised = options.Clone();
    unoptimised.SetGraphOptimizationLevel(ORT_DISABLE_ALL);
    EXPECT_THAT(log_of(unoptimised), HasSubstr("Identity("));
    options.AddConfigEntry("optimization.disable_specified_optimizers", "dead_code,identities");
    EXPECT_THAT(log_of(options), HasSubstr("Identity("));
}

TEST(Ours, APassOfOnnxRuntimeGetsAWarningAndTheOthersAreDisabled) {
    std::string log;
    Ort::Env env(Ort::ThreadingOptions(), append_to_log, &log, ORT_LOGGING_LEVEL_ERROR, "server");
    Ort::SessionOptions options;
    options.AddConfigEntry("optimization.disable_specified_optimizers", "dead_code;NchwcTransformer;identities");
    const Ort::Session quiet(env, "affine.onnx", options);
    EXPECT_EQ(log, "");

    const Ort::Session warning(env.UpdateEnvWithCustomLogLevel(ORT_LOGGING_LEVEL_WARNING), "affine.onnx", options);
    EXPECT_THAT(log, testing::MatchesRegex("server: [^\n]*NchwcTransformer[^\n]*\n"));
    options.SetLogId("mine");
    EXPECT_THAT(log_of(options), testing::AllOf(HasSubstr("mine: a pass to disable"), HasSubstr("Identity(")));
}

TEST(Ours, TheLogOfAnEnvironmentFollowsItsLevel) {
    std::string log;
    Ort::Env env(Ort::ThreadingOptions(), append_to_log, &log, ORT_LOGGING_LEVEL_ERROR, "server");
    Ort::SessionOptions options;
    options.AddConfigEntry("session.map_weights", "1").AddConfigEntry("misspelt", "1");
    const Ort::Session quiet(env, "affine.onnx", options);
    EXPECT_EQ(log, "");

    const Ort::Session warning(env.UpdateEnvWithCustomLogLevel(ORT_LOGGING_LEVEL_WARNING), "affine.onnx", options);
    EXPECT_THAT(log, testing::MatchesRegex("server: [^\n]*misspelt[^\n]*\n"));
}

TEST(Ours, MemoryIsLimitedForAnEnvironmentOrASession) {
    const Ort::Value x = tensor({100'000, 2}, {});
    const auto run = [&](const Ort::Env& env, const Ort::SessionOptions& options) {
        Ort::Session(env, "staged.onnx", options).Run({}, &kX, &x, 1, &kY, 1);
    };
    Ort::Env env;
    Ort::SessionOptions limited;
    limited.AppendExecutionProvider("CPU", {{"memory_limit", "1024"}});
    run(env, {});
    EXPECT_THAT([&] { run(env, limited); }, fails_with(ORT_FAIL, "limit"));

    env.CreateAndRegisterAllocator(host(), Ort::ArenaCfg({{"max_mem", 1024}}));
    EXPECT_THAT([&] { run(env, {}); }, fails_with(ORT_FAIL, "limit"));
}

TEST(Ours, ExternalInitializersAreCopied) {
    Ort::SessionOptions options;
    std::vector<Ort::Value> values;
    values.push_back(tensor({2}, {5, 7}));
    options.AddExternalInitializers({"weights"}, values);
    values.front().At<float>({0}) = 0;
    Ort::Session session(Ort::Env(), "affine.onnx", options);
    EXPECT_THAT(run_affine(session), ElementsAre(15, 27));
}

TEST(Shared, AFileInMemoryTakesThePlaceOfExternalData) {
    std::array<float, 4> weights_and_bias{5, 7, 100, 200};
    Ort::SessionOptions options;
    options.AddExternalInitializersFromFilesInMemory({"affine.bin"}, {reinterpret_cast<char*>(weights_and_bias.data())},
                                                     {sizeof(weights_and_bias)});
    const Ort::Env env;
    Ort::Session session(env, "external.onnx", options);
    weights_and_bias.fill(0);
    EXPECT_THAT(run_affine(session), ElementsAre(105, 207));
}

TEST(Ours, ACustomLibraryOutlivesTheHandleThatTheClientCloses) {
    Ort::SessionOptions with_handle;
    Ort::SessionOptions without;
    void* handle = nullptr;
    Ort::ThrowOnError(Ort::GetApi().RegisterCustomOpsLibrary(with_handle, "operators.so", &handle));
    ASSERT_EQ(dlclose(handle), 0);
    const Ort::Value x = tensor({1, 2}, {0, 5});
    const char* output = "positives";
    const auto run = [&](const Ort::SessionOptions& options) {
        return elements(Ort::Session(Ort::Env(), "custom.onnx", options).Run({}, &kX, &x, 1, &output, 1).front());
    };
    EXPECT_THAT(run(with_handle), ElementsAre(1));
    without.RegisterCustomOpsLibrary("operators.so");
    EXPECT_THAT(run(without), ElementsAre(1));
}

TEST(Ours, ProvidersThatCannotStartSaySo) {
    const auto load = [](const Ort::SessionOptions& options) { Ort::Session(Ort::Env(), "affine.onnx", options); };
    Ort::CUDAProviderOptions cuda;
    cuda.Update({{"device_id", "99"}});
    EXPECT_EQ(cuda.GetCUDAProviderOptionsAsString(), "device_id=99");
    OrtCUDAProviderOptions structure;
    structure.device_id = 99;

    Ort::SessionOptions from_keys;
    Ort::SessionOptions from_structure;
    from_keys.AppendExecutionProvider_CUDA_V2(*cuda);
    from_structure.AppendExecutionProvider_CUDA(structure);
    const auto fails_to_start = testing::ThrowsMessage<Ort::Exception>(HasSubstr("provider 'cuda' cannot start"));
    EXPECT_THAT([&] { load(from_keys); }, fails_to_start);
    EXPECT_THAT([&] { load(from_structure); }, fails_to_start);
    EXPECT_THAT([] { Ort::SessionOptions().AppendExecutionProvider("QNN"); }, fails_with(ORT_INVALID_ARGUMENT, "QNN"));
}

TEST(Ours, BadOptionsAreRefused) {
    Ort::SessionOptions options;
    EXPECT_THAT([&] { options.SetIntraOpNumThreads(-2); }, fails_with(ORT_INVALID_ARGUMENT, "-2"));
    EXPECT_THAT([&] { options.SetLogSeverityLevel(256); }, fails_with(ORT_INVALID_ARGUMENT, "256"));
    EXPECT_THAT([&] { options.SetGraphOptimizationLevel(GraphOptimizationLevel(7)); },
                fails_with(ORT_INVALID_ARGUMENT, "level 7"));
    options.DisablePerSessionThreads();
    EXPECT_THAT([&] { Ort::Session(Ort::Env(), "affine.onnx", options); },
                fails_with(ORT_INVALID_ARGUMENT, "the environment has none"));
}

}  // namespace

TEST(Shared, KeyValuePairsKeepWhatIsAdded) {
    Ort::KeyValuePairs pairs;
    pairs.Add("a", "1");
    pairs.Add("b", "2");
    pairs.Add("a", "3");
    pairs.Remove("b");
    EXPECT_STREQ(pairs.GetValue("a"), "3");
    EXPECT_EQ(pairs.GetValue("b"), nullptr);
    EXPECT_THAT(pairs.GetKeyValuePairs(), ElementsAre(testing::Pair("a", "3")));
}
