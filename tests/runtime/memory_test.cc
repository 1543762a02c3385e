// Limits on working memory, and what the sessions of an environment share.

#include "allocators/arena.h"
#include "runtime/session/engine.h"
#include "tests/core/error_matcher.h"
#include "tests/runtime/sample_models.h"

namespace sardonyx {
namespace {

class MemoryLimit : public testing::TestWithParam<std::tuple<bool, bool>> {};

TEST_P(MemoryLimit, RefusesALargeRunAndServesSmallOnes) {
    Settings settings = settings_for(2, get<0>(GetParam()), get<1>(GetParam()));
    settings.cpu_options["memory_limit"] = "200000";
    const Engine engine(transformer_model(), settings, Logger());
    const std::vector<Value> expected = engine.run(token_inputs(1, 8), {});
    EXPECT_THAT([&] { engine.run(token_inputs(8, 200), {}); }, fails_with(ErrorCode::kOutOfMemory, "limit is 200000"));
    EXPECT_TRUE(are_identical(engine.run(token_inputs(1, 8), {}), expected));
}

INSTANTIATE_TEST_SUITE_P(ArenaAndPattern, MemoryLimit, testing::Combine(testing::Bool(), testing::Bool()));

TEST(SharedArena, ServesItsSessionsInTurnAndGivesMemoryBack) {
    const auto arena = std::make_shared<Arena>();
    const SharedResources shared{.arena = arena};
    const Engine first(transformer_model(), settings_for(1), Logger(), shared);
    const Engine second(transformer_model(), settings_for(1), Logger(), shared);
    first.run(token_inputs(8, 200), {});
    const size_t for_one = arena->capacity();
    EXPECT_GT(for_one, 0U);
    second.run(token_inputs(8, 200), {});
    EXPECT_EQ(arena->capacity(), for_one);

    second.providers().release_memory();
    Engine(transformer_model(), settings_for(1, false), Logger(), shared).run(token_inputs(1, 8), {});
    EXPECT_EQ(arena->capacity(), 0U);
}

TEST(SharedWeights, OutliveTheSessionThatBroughtThem) {
    const SharedResources shared;
    std::optional<Engine> first(std::in_place, convolutional_model(), settings_for(1), Logger(), shared);
    const Engine second(convolutional_model(), settings_for(1), Logger(), shared);
    const std::vector<Value> expected = first->run(image_inputs(1, 20), {});
    first.reset();
    EXPECT_TRUE(are_identical(second.run(image_inputs(1, 20), {}), expected));
}

TEST(SharedWeights, AreOneCopyWithinAnEnvironmentAndNotAcrossTwo) {
    const auto table_of = [](const Engine& engine) {
        return engine.program().graph().nodes().front().input(0)->constant().data();
    };
    const auto lookup_model = [] {
        ModelSketch writer;
        Edge* rows = writer.input("rows", {writer.symbol()}, ElementType::kInt64);
        return writer.finish({writer.add("Gather", {writer.weights({100, 100}), rows})});
    };
    const SharedResources shared;
    const Engine first(lookup_model(), settings_for(1), Logger(), shared);
    EXPECT_EQ(table_of(Engine(lookup_model(), settings_for(2), Logger(), shared)), table_of(first));
    EXPECT_NE(table_of(Engine(lookup_model(), settings_for(2), Logger())), table_of(first));
}

}  // namespace
}  // namespace sardonyx
