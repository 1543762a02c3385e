#include "graph/ops/products/conv.h"
#include "graph/printer.h"
#include "graph/verifier.h"
#include "tests/core/error_matcher.h"
#include "tests/graph/graph_fixture.h"

namespace sardonyx {
namespace {

using testing::ElementsAre;

using GraphEditing = GraphFixture;

TEST_F(GraphEditing, ReplacesEveryReaderAndOutput) {
    Edge* x = input("x");
    Edge* replacement = builder.add("Abs", {x});
    Edge* old = builder.add("Relu", {x});
    old->name = "y";
    Edge* square = builder.add("Mul", {old, old});
    graph.add_output(old);
    graph.add_output(square);

    graph.replace_uses(old, replacement);
    EXPECT_TRUE(old->is_dead());
    EXPECT_THAT(square->producer()->inputs(), ElementsAre(replacement, replacement));
    EXPECT_THAT(graph.outputs(), ElementsAre(replacement, square));
    EXPECT_EQ(replacement->uses().size(), 2U);
    EXPECT_EQ(replacement->name, "y");
    EXPECT_NO_THROW(verify(graph));
}

TEST_F(GraphEditing, ErasesWhatOnlyADeadNodeNeeded) {
    Edge* shared = builder.add("Relu", {input("x")});
    Edge* two = builder.scalar(2, shared);
    Edge* doubled = builder.add("Mul", {shared, two});
    Edge* dead = builder.add("Neg", {doubled});
    graph.add_output(builder.add("Abs", {shared}));

    EXPECT_FALSE(graph.erase_if_dead(*doubled->producer()));
    EXPECT_FALSE(graph.erase_if_dead(*graph.outputs()[0]->producer()));
    EXPECT_TRUE(graph.erase_if_dead(*dead->producer()));
    EXPECT_THAT(operators(), ElementsAre("Relu", "Abs"));
    EXPECT_TRUE(doubled->producer()->is_erased());
    EXPECT_FALSE(two->is_constant());
    EXPECT_NO_THROW(verify(graph));
}

TEST_F(GraphEditing, KeepsTheListOfReadersWholeAsTheyGo) {
    Edge* x = input("x");
    std::vector<Node*> readers(5);
    for (Node*& reader : readers) {
        reader = builder.add("Add", {x, x})->producer();
    }
    for (const size_t index : {1, 4, 0, 3, 2}) {
        ASSERT_TRUE(graph.erase_if_dead(*readers[index]));
        EXPECT_EQ(x->uses().size(), 2 * graph.nodes().size());
        for (const Use& use : x->uses()) {
            EXPECT_EQ(use.node->input(use.input), x);
        }
    }
}

TEST_F(GraphEditing, InsertsInFrontOfANode) {
    Edge* first = builder.add("Relu", {input("x")});
    Node& last = *builder.add("Neg", {first})->producer();
    last.origin = "the last node";
    Builder inserter(graph, last);
    const Edge* inserted = inserter.add("Exp", {inserter.add("Abs", {first})});
    EXPECT_THAT(operators(), ElementsAre("Relu", "Abs", "Exp", "Neg"));
    EXPECT_EQ(inserted->producer()->origin, "the last node");
}

class Verifier : public GraphFixture {
public:
    void SetUp() override {
        graph.add_output(second);
        ASSERT_NO_THROW(verify(graph));
    }

    void expect_fault(const std::string& words) {
        EXPECT_THAT([&] { verify(graph); }, fails_with(ErrorCode::kInternal, words));
    }

    Edge* x = input("x");
    Edge* first = builder.add("Relu", {x});
    Edge* second = builder.add("Neg", {first});
};

TEST_F(Verifier, CatchesACycle) {
    graph.replace_uses(x, second);
    expect_fault("the test's node: an input is not yet defined");
}

TEST_F(Verifier, CatchesAnOutputWhoseNodeIsGone) {
    Edge* erased = builder.add("Abs", {x});
    graph.erase_if_dead(*erased->producer());
    graph.add_output(erased);
    expect_fault("never defined");
}

TEST_F(Verifier, CatchesAWrongType) {
    second->facts.type = ElementType::kInt32;
    expect_fault("wrong type");
}

TEST_F(Verifier, CatchesALayoutOfAnotherRank) {
    first->layout = Layout::channels_last(4);
    expect_fault("wrong rank");
}

TEST_F(Verifier, CatchesAnExtraOutput) {
    graph.add_node(*find_operator("Abs"), {x}, 2, nullptr);
    expect_fault("too many outputs");
}

using Printer = GraphFixture;

TEST_F(Printer, ShowsNamesShortConstantsAttributesAndLayouts) {
    Edge* image = input("image", {graph.new_symbol(), 8, 4, 4});
    Edge* weights = builder.constant(Tensor(ElementType::kFloat32, {2, 8, 1, 1}));
    weights->name = "weights";
    Edge* features = builder.add("Conv", {image, weights}, ConvParameters{.window = {.strides = {2, 2}}});
    features->layout = Layout::channels_last(4);
    Edge* half = builder.add("Mul", {features, builder.scalar(0.5, features)});
    half->name = "half";
    Edge* rows = builder.add("Reshape", {half, builder.integers({-1, 8})});
    rows->name = "rows";
    graph.add_output(rows);
    graph.add_output(half);
    EXPECT_EQ(to_string(graph),
              "input %image : float[s1, 8, 4, 4]\n"
              "  %2 = Conv(%image, %weights) {window={strides=[2, 2]}} : float[s1, 2, 2, 2] channels-last\n"
              "  %half = Mul(%2, 0.5) : float[s1, 2, 2, 2]\n"
              "  %rows = Reshape(%half, [-1, 8]) : float[s1, 8]\n"
              "return %rows, %half");
}

}  // namespace
}  // namespace sardonyx
