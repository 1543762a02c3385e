#include <thread>

#include "providers/cpu/cpu_provider.h"
#include "runtime/session/engine.h"
#include "tests/core/error_matcher.h"
#include "tests/runtime/call_log.h"
#include "tests/runtime/deferred_device.h"
#include "tests/runtime/sample_models.h"

namespace sardonyx {
namespace {

using testing::Contains;
using testing::Each;
using testing::Field;

void expect_close(const std::vector<Value>& actual, const std::vector<Value>& expected) {
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t index = 0; index < actual.size(); ++index) {
        EXPECT_THAT(to_doubles(actual[index].tensor()),
                    testing::Pointwise(testing::DoubleNear(1e-4), to_doubles(expected[index].tensor())));
    }
}

std::vector<std::string> output_names(const Engine& engine) {
    std::vector<std::string> names;
    for (const ValueInfo& output : engine.interface().outputs()) {
        names.push_back(output.name);
    }
    return names;
}

class OnADevice : public testing::Test {
public:
    OnADevice() { settings.providers.push_back(deferred_device(panel)); }
    void TearDown() override { EXPECT_EQ(panel.bytes_in_use, 0U); }

    DevicePanel panel;
    Settings settings = settings_for(2);
    Engine reference{transformer_model(), settings_for(1), Logger()};
};

TEST_F(OnADevice, AWholeModelCopiesOnlyItsInputsAndOutputsAndReplaysItsWork) {
    settings.config["session.disable_cpu_ep_fallback"] = "1";
    const Engine engine(transformer_model(), settings, Logger());
    EXPECT_THAT(engine.placement(), Each(Field(&NodePlacement::provider, "deferred")));
    EXPECT_EQ(engine.program().segments().size(), 1U);

    std::vector<NamedValue> inputs = token_inputs(2, 9);
    expect_close(engine.run(inputs, {}), reference.run(inputs, {}));
    panel.uploads = panel.downloads = panel.allocations = 0;
    for (int64_t token = 0; token < 5; ++token) {
        inputs = token_inputs(2, 9);
        Tensor(inputs[0].value.tensor()).mutable_values<int64_t>()[0] = token;
        expect_close(engine.run(inputs, {}), reference.run(inputs, {}));
    }
    EXPECT_EQ(panel.uploads, 10);
    EXPECT_EQ(panel.downloads, 10);
    EXPECT_EQ(panel.replays, 5);
    EXPECT_EQ(panel.allocations, 0);
}

TEST_F(OnADevice, AnySplitWithTheHostGivesTheSameAnswerAndIsReported) {
    const std::vector<std::string> operators{"Gather", "Add",  "MatMul",  "Softmax", "Attention", "LayerNormalization",
                                             "Gelu",   "Conv", "MaxPool", "Concat",  "Relu",      "ReduceMean"};
    const Engine convolutional_reference(convolutional_model(), settings_for(1), Logger());
    std::mt19937 random(0);
    for (int trial = 0; trial < 30; ++trial) {
        panel.refused_operators = {"LayerNormalization"};
        std::ranges::sample(operators, std::inserter(panel.refused_operators, panel.refused_operators.end()), 4,
                            random);
        const Engine transformer(transformer_model(), settings, Logger());
        const Engine convolutional(convolutional_model(), settings, Logger());
        for (const int64_t size : {6, 11, 6, 6}) {
            expect_close(transformer.run(token_inputs(2, size), {}), reference.run(token_inputs(2, size), {}));
            expect_close(convolutional.run(image_inputs(1, size), {}),
                         convolutional_reference.run(image_inputs(1, size), {}));
        }
        EXPECT_THAT(transformer.placement(), Contains(testing::FieldsAre(testing::_, "LayerNormalization", "cpu",
                                                                         "deferred: the test forbids it")));
    }
}

TEST_F(OnADevice, FallingBackCanBeMadeAnError) {
    panel.refused_operators = {"LayerNormalization"};
    settings.config["session.disable_cpu_ep_fallback"] = "1";
    EXPECT_THAT([&] { Engine(transformer_model(), settings, Logger()); },
                fails_with(ErrorCode::kNotImplemented, "as LayerNormalization (deferred: the test forbids it)"));
}

TEST_F(OnADevice, AShapeThatDependsOnDataComesBackToTheHost) {
    ModelSketch writer;
    Edge* x = writer.input("x", {writer.symbol()});
    Edge* sizes = writer.add("Abs", {writer.input("sizes", {2}, ElementType::kInt64)});
    Edge* shape = writer.add("Shape", {x});
    const Engine engine(
        writer.finish({writer.add("Neg", {writer.builder().reshape(writer.add("Neg", {x}), sizes)}), shape}), settings,
        Logger());
    const Tensor elements = tensor_from_integers(ElementType::kFloat32, {6}, Integers{1, 2, 3, 4, 5, 6});
    for (const int64_t rows : {2, 3, 2}) {
        const std::vector<Value> outputs =
            engine.run({{"x", elements}, {"sizes", integer_vector(Integers{-rows, 6 / rows})}}, {});
        EXPECT_TRUE(are_identical(outputs, {reshaped(elements, {rows, 6 / rows}), integer_vector(Integers{6})}));
    }
}

TEST_F(OnADevice, InputsAndOutputsCanStayThereAndOutliveTheSession) {
    std::optional<Engine> engine(std::in_place, transformer_model(), settings, Logger());
    const ProviderSet& providers = engine->providers();
    std::vector<NamedValue> inputs = token_inputs(2, 9);
    const std::vector<Value> expected = reference.run(inputs, {});
    for (NamedValue& input : inputs) {
        input.value = providers.copied_to(input.value.tensor(), kDeferredDevice);
    }
    const Tensor bound = providers.copied_to(Tensor(ElementType::kFloat32, {2, 9, 64}), kDeferredDevice);
    const std::array destinations{Destination{kDeferredDevice, bound}, Destination{kDeferredDevice}};
    engine->run(inputs, output_names(*engine), {destinations});

    panel.uploads = panel.downloads = 0;
    const std::vector<Value> outputs = engine->run(inputs, output_names(*engine), {destinations});
    EXPECT_EQ(panel.uploads + panel.downloads, 0);
    EXPECT_THAT([&] { return outputs[1].tensor().values<float>(); }, is_refused_with("lies on a device"));
    expect_close({providers.copied_to(bound, Device()), providers.copied_to(outputs[1].tensor(), Device())}, expected);
    EXPECT_THAT([&] { reference.run(inputs, {}); }, is_refused_with("no provider on the device cuda:7"));
    engine.reset();
    EXPECT_GT(panel.bytes_in_use, 0U);
}

TEST_F(OnADevice, ConcurrentRunsHaveAStreamEach) {
    constexpr int kCallers = 4;
    const Engine engine(transformer_model(), settings, Logger());
    std::array<std::jthread, kCallers> callers;
    for (std::jthread& caller : callers) {
        caller = std::jthread([&] {
            for (int64_t turn = 0; turn < 40; ++turn) {
                const std::vector<NamedValue> inputs = token_inputs(1, 1 + turn % 20);
                expect_close(engine.run(inputs, {}), reference.run(inputs, {}));
            }
        });
    }
    std::ranges::for_each(callers, &std::jthread::join);
    EXPECT_LE(panel.streams, kCallers);
}

TEST_F(OnADevice, ALateErrorNamesItsNodeAndAFullDeviceLeavesTheSessionUsable) {
    const Engine engine(transformer_model(), settings, Logger());
    const std::vector<NamedValue> good = token_inputs(2, 9);
    std::vector<NamedValue> bad = token_inputs(2, 9);
    Tensor(bad[0].value.tensor()).mutable_values<int64_t>()[3] = kVocabularySize;
    for (int round = 0; round < 3; ++round) {
        EXPECT_THAT([&] { engine.run(bad, {}); }, is_refused_with("Gather(float[50, 64], int64[2, 9]): index 50"));
        expect_close(engine.run(good, {}), reference.run(good, {}));
    }
    panel.capacity = panel.bytes_in_use.load();
    EXPECT_THAT([&] { engine.run(token_inputs(16, 300), {}); }, fails_with(ErrorCode::kOutOfMemory, "device"));
    expect_close(engine.run(good, {}), reference.run(good, {}));
}

TEST_F(OnADevice, TheArenaHasItsOwnSwitchAndLimit) {
    settings.providers[0].options = {{"arena", "0"}, {"gpu_mem_limit", "500000"}};
    const Engine engine(transformer_model(), settings, Logger());
    const size_t weights = panel.bytes_in_use;
    engine.run(token_inputs(2, 9), {});
    EXPECT_EQ(panel.bytes_in_use, weights);
    EXPECT_THAT([&] { engine.run(token_inputs(16, 300), {}); }, fails_with(ErrorCode::kOutOfMemory, "limit is 500000"));
}

/// Takes every product, and declines those of one row once it sees them.
class ChoosyProvider final : public Provider {
public:
    [[nodiscard]] ElementType working_type(const Node& /*node*/, ElementType type) const override { return type; }
    [[nodiscard]] bool wants_fused(std::string_view /*op*/, ElementType /*type*/) const override { return false; }
    [[nodiscard]] std::optional<Layout> fixed_layout(const Node& /*node*/, size_t /*rank*/) const override {
        return Layout();
    }

    [[nodiscard]] std::optional<std::string> refusal(const Node& node) const override {
        return node.is("MatMul") ? std::nullopt : std::optional("it is no product");
    }

    [[nodiscard]] Kernel bind(const Node& node, WeightPacker* packer) const override {
        Kernel kernel = CpuProvider().bind(node, packer);
        kernel.accepts = [](const Inference& call) { return call.shape(0)[0].value() > 1; };
        kernel.unpack = [plain = node.input(1)->constant().clone()](size_t /*input*/) { return plain; };
        return kernel;
    }
};

TEST(AProviderOnTheHost, HandsTheShapesThatItDeclinesToTheCpu) {
    const auto model = [] {
        ModelSketch writer;
        return writer.finish({writer.linear(writer.input("x", {writer.symbol(), 40}), 40, 40)});
    };
    Settings settings = settings_for(1);
    settings.providers.push_back({"choosy", {}, [](auto&, auto&) { return std::make_unique<ChoosyProvider>(); }});
    const Engine engine(model(), settings, Logger());
    std::mt19937 random(0);
    CallLog log;
    for (const int64_t rows : {3, 1}) {
        const std::vector<NamedValue> inputs{{"x", random_tensor({rows, 40}, random)}};
        expect_close(engine.run(inputs, {}, {.observer = &log}),
                     Engine(model(), settings_for(1), Logger()).run(inputs, {}));
    }
    EXPECT_THAT(log.calls, testing::ElementsAre("choosy:MatMul", "cpu:Add", "cpu:MatMul", "cpu:Add"));
}

}  // namespace
}  // namespace sardonyx
