// A loop that copied its sequence in every iteration would allocate as much as it copied, so bytes stand in for time.

#include <gtest/gtest.h>

#include "core/tensor/tensor_elements.h"
#include "tests/runtime/model_files.h"
#include "tests/support/allocation_gate.h"

namespace sardonyx {
namespace {

using wire::field;
using wire::node;

std::string graph_attribute(const std::string& name, const std::string& graph) {
    return field(5, field(1, name) + field(6, graph) + field(20, 5));
}

std::string undeclared_output(const std::string& name) {
    return field(12, field(1, name));
}

/// Gives the length of a sequence that `step` has turned from `list` into `next` in each of `count` iterations.
std::string growing_model(const std::string& step) {
    const std::string body = wire::input("turn", ElementType::kInt64, false) +
                             wire::input("go", ElementType::kBool, false) + field(11, field(1, "list")) + step +
                             undeclared_output("go") + undeclared_output("next");
    return wire::model(node("SequenceEmpty", {}, "none") + node("Sub", {"count", "count"}, "zero") +
                       node("Loop", {"count", "", "none"}, "all", graph_attribute("body", body)) +
                       node("SequenceLength", {"all"}, "length") + wire::input("count", ElementType::kInt64, false) +
                       wire::input("x") + wire::output("length", ElementType::kInt64, false));
}

struct Growth {
    std::string name;
    std::string step;
};

std::vector<Growth> growths() {
    const std::string append = node("SequenceInsert", {"list", "x"}, "longer");
    const std::string branch = append + undeclared_output("longer");
    const std::string append_to_shorter = node("SequenceInsert", {"shorter", "x"}, "next");
    return {
        {"Append", node("SequenceInsert", {"list", "x"}, "next")},
        {"Prepend", node("SequenceInsert", {"list", "x", "zero"}, "next")},
        {"ReplaceLast", append + node("SequenceErase", {"longer"}, "shorter") + append_to_shorter},
        {"Queue", append + node("SequenceErase", {"longer", "zero"}, "shorter") + append_to_shorter},
        {"ReadBack",
         append + node("SequenceAt", {"longer", "turn"}, "last") + node("SequenceInsert", {"list", "last"}, "next")},
        {"InABranch",
         node("If", {"go"}, "next", graph_attribute("then_branch", branch) + graph_attribute("else_branch", branch))},
    };
}

class SequenceGrowth : public testing::TestWithParam<Growth> {};

TEST_P(SequenceGrowth, AnIterationCostsAboutTheSameHoweverLongTheSequenceIs) {
    const Session session = session_of(growing_model(GetParam().step));
    const auto bytes_per_iteration = [&](int64_t count) {
        const std::vector<NamedValue> inputs{{"count", tensor_from_integers(ElementType::kInt64, {}, {&count, 1})},
                                             {"x", vector_of({1})}};
        std::vector<Value> outputs;
        const Allocations allocated = allocations_during([&] { outputs = session.run(inputs); });
        EXPECT_EQ(outputs[0].tensor().values<int64_t>()[0], count);
        return allocated.bytes / count;
    };
    bytes_per_iteration(2);
    EXPECT_LT(bytes_per_iteration(16000), 2 * bytes_per_iteration(1000));
}

INSTANTIATE_TEST_SUITE_P(Edits, SequenceGrowth, testing::ValuesIn(growths()),
                         [](const auto& tested) { return tested.param.name; });

}  // namespace
}  // namespace sardonyx
