#include "optimizer/rewrite.h"

#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/verifier.h"
#include "tests/core/error_matcher.h"
#include "tests/graph/graph_fixture.h"

namespace sardonyx {
namespace {

bool apply(Graph& graph, const std::vector<Rule>& rules) {
    std::vector<NamedRule> named;
    named.reserve(rules.size());
    for (const Rule& rule : rules) {
        named.push_back({"rule", rule});
    }
    Tally tally;
    const bool changed = rewrite(graph, named, tally);
    EXPECT_EQ(changed, tally["rule"] > 0);
    return changed;
}

using testing::ElementsAre;

std::optional<Match> first_match(const Pattern& pattern, const Edge* root) {
    Match match(*root->producer());
    return pattern.find(match, [] { return true; }) ? std::optional(match) : std::nullopt;
}

class PatternMatching : public GraphFixture {
public:
    Edge* x = input("x");
    Edge* y = input("y");
};

TEST_F(PatternMatching, SwapsOnlyCommutativeOperands) {
    Edge* negated = builder.add("Neg", {y});
    const Pattern negation = op("Neg", {any("inner")});
    const std::optional<Match> match = first_match(any("other") + negation, builder.add("Add", {negated, x}));
    ASSERT_TRUE(match);
    EXPECT_EQ((*match)["other"], x);
    EXPECT_EQ((*match)["inner"], y);
    EXPECT_FALSE(first_match(any("other") - negation, builder.add("Sub", {negated, x})));
    EXPECT_TRUE(first_match(any("other") - negation, builder.add("Sub", {x, negated})));
}

TEST_F(PatternMatching, TakesARepeatedNameForOneEdge) {
    EXPECT_TRUE(first_match(any("a") * any("a"), builder.add("Mul", {x, x})));
    EXPECT_FALSE(first_match(any("a") * any("a"), builder.add("Mul", {x, y})));
}

TEST_F(PatternMatching, RevisesAnInnerChoiceThatALaterOperandRulesOut) {
    Edge* root = builder.add("Div", {builder.add("Add", {x, y}), y});
    const std::optional<Match> match = first_match((any("a") + any("b")) / any("a"), root);
    ASSERT_TRUE(match);
    EXPECT_EQ((*match)["a"], y);
    EXPECT_EQ((*match)["b"], x);
}

TEST_F(PatternMatching, ForgetsTheNamesAndNodesOfAnAbandonedAlternative) {
    Edge* negated = builder.add("Neg", {x});
    graph.add_output(negated);
    const Pattern operand = either({op("Neg", {any("a")}).as("negation"), any("a")});
    const std::optional<Match> match = first_match(operand - any("a"), builder.add("Sub", {negated, negated}));
    ASSERT_TRUE(match);
    EXPECT_EQ((*match)["a"], negated);
    EXPECT_EQ((*match)["negation"], nullptr);
    EXPECT_TRUE(match->is_self_contained());
}

TEST_F(PatternMatching, TellsScalarsFromOtherConstants) {
    const auto scaled_by = [&](const Shape& shape) {
        const std::vector<double> tenths(element_count(shape), 0.1);
        return builder.add("Mul", {x, builder.constant(tensor_from_doubles(ElementType::kFloat32, shape, tenths))});
    };
    EXPECT_TRUE(first_match(any("a") * number(0.1), scaled_by({})));
    EXPECT_FALSE(first_match(any("a") * number(0.10001), scaled_by({})));
    EXPECT_TRUE(first_match(any("a") * scalar("b"), scaled_by({1, 1})));
    EXPECT_FALSE(first_match(any("a") * scalar("b"), scaled_by({1, 1, 1})));
    EXPECT_FALSE(first_match(any("a") * scalar("b"), scaled_by({3})));
    EXPECT_TRUE(first_match(any("a") * constant("b"), scaled_by({3})));
    EXPECT_FALSE(first_match(any("a") * constant("b"), builder.add("Mul", {x, y})));
}

/// A rule that puts one operator on the edge named `x`.
Rule rule_to(std::string_view name, const Pattern& pattern) {
    return {.pattern = pattern,
            .replace = [name](const Match& match, Builder& builder) { return builder.add(name, {match["x"]}); }};
}

class Rewriting : public GraphFixture {
public:
    void SetUp() override { graph.add_output(builder.add("Mul", {gate, x})); }
    void TearDown() override { EXPECT_NO_THROW(verify(graph)); }

    Edge* x = input("x");
    Edge* gate = builder.add("Sigmoid", {x});
    Rule swish = rule_to("Swish", any("x") * op("Sigmoid", {any("x")}));
};

TEST_F(Rewriting, ReplacesAMatchAndErasesIt) {
    EXPECT_TRUE(apply(graph, {swish}));
    EXPECT_THAT(operators(), ElementsAre("Swish"));
    EXPECT_THAT(graph.outputs()[0]->producer()->inputs(), ElementsAre(x));
    EXPECT_FALSE(apply(graph, {swish}));
}

TEST_F(Rewriting, AppliesARuleWhoseOperatorAnotherRuleHasJustMade) {
    // The first Mul is seen while there is no Swish, and the second after one has been made.
    graph.add_output(builder.add("Mul", {graph.outputs()[0], x}));
    Rule follower = rule_to("Tanh", op("Swish", {any("x")}) * any("x"));
    follower.allows_shared_values = true;
    EXPECT_TRUE(apply(graph, {swish, follower}));
    EXPECT_THAT(operators(), ElementsAre("Swish", "Tanh"));
}

TEST_F(Rewriting, RefusesAnInnerValueWithAnotherReaderUnlessAllowed) {
    graph.add_output(builder.add("Neg", {gate}));
    EXPECT_FALSE(apply(graph, {swish}));
    swish.allows_shared_values = true;
    EXPECT_TRUE(apply(graph, {swish}));
    EXPECT_THAT(operators(), ElementsAre("Sigmoid", "Swish", "Neg"));
}

TEST_F(Rewriting, RefusesAnInnerValueThatIsAGraphOutput) {
    graph.add_output(gate);
    EXPECT_FALSE(apply(graph, {swish}));
    EXPECT_THAT(operators(), ElementsAre("Sigmoid", "Mul"));
}

TEST_F(Rewriting, ReplacesAnInnerValueThatTheRuleProvides) {
    graph.add_output(gate);
    swish.pattern = any("x") * op("Sigmoid", {any("x")}).as("gate");
    swish.provides = {"gate"};
    swish.replace = [](const Match& match, Builder& added) {
        Replacement both(added.add("Swish", {match["x"]}));
        both.edges.push_back(added.add("Tanh", {match["x"]}));
        return both;
    };
    EXPECT_TRUE(apply(graph, {swish}));
    EXPECT_THAT(operators(), ElementsAre("Swish", "Tanh"));
    EXPECT_TRUE(graph.outputs()[1]->producer()->is("Tanh"));
}

TEST_F(Rewriting, ReplacesANodeOfSeveralOutputsOnlyIfTheRuleExpectsThem) {
    const Node& split =
        builder.add_node("Split", {builder.add("Identity", {x}), builder.integers({1, 1})}, AlongAxis(0), 2);
    graph.add_output(split.outputs()[1]);
    Rule rule{.pattern = op_reading("Split", {{0, op("Identity", {any("x")})}}),
              .replace = [](const Match& match, Builder& added) {
                  return Replacement(added.add_like(match.root(), {match["x"], match.root().input(1)}));
              }};
    EXPECT_FALSE(apply(graph, {rule}));
    rule.root_outputs = 2;
    EXPECT_TRUE(apply(graph, {rule}));
    EXPECT_THAT(operators(), ElementsAre("Sigmoid", "Mul", "Split"));
    EXPECT_EQ(graph.outputs()[1], graph.nodes().back().outputs()[1]);
}

TEST_F(Rewriting, SaysWhyItRefusesAMatch) {
    graph.add_output(gate);
    Rule choosy = swish;
    choosy.condition = [](const Match& /*match*/) { return refusal("it is too plain"); };
    Tally tally;
    tally.refusals.emplace();
    EXPECT_FALSE(rewrite(graph, {{"choosy", choosy}, {"swish", swish}}, tally));
    EXPECT_THAT(*tally.refusals,
                ElementsAre("the rule choosy refused the test's node: it is too plain",
                            "the rule swish refused the test's node: a value inside the match is needed outside it"));
}

TEST_F(Rewriting, OffersTheConditionEachWayOfMatching) {
    Rule rule = rule_to("Abs", any("x") * any("other"));
    std::vector<const Edge*> offered;
    rule.condition = [&](const Match& match) {
        offered.push_back(match["x"]);
        return false;
    };
    EXPECT_FALSE(apply(graph, {rule}));
    EXPECT_THAT(offered, ElementsAre(gate, x));
}

TEST_F(Rewriting, RewritesNewNodesAndThenTheirReaders) {
    graph.add_output(builder.add("Neg", {graph.outputs()[0]}));
    Rule reader = rule_to("Exp", op("Neg", {op("Relu", {any("x")})}));
    reader.allows_shared_values = true;
    EXPECT_TRUE(apply(graph, {reader, rule_to("Relu", op("Swish", {any("x")})), swish}));
    EXPECT_THAT(operators(), ElementsAre("Relu", "Exp"));
}

TEST_F(Rewriting, StopsAReplacementOfAnotherShapeOrType) {
    for (const std::string_view name : {"Transpose", "IsNaN"}) {
        EXPECT_THAT([&] { apply(graph, {rule_to(name, swish.pattern)}); },
                    fails_with(ErrorCode::kInternal, "turned float[2, 3] into"));
    }
}

}  // namespace
}  // namespace sardonyx
