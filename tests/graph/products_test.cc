#include <gmock/gmock.h>

#include <utility>

#include "graph/ops/products/matmul.h"
#include "providers/cpu/cpu_provider.h"
#include "tests/core/error_matcher.h"
#include "tests/graph/graph_fixture.h"

namespace sardonyx {
namespace {

constexpr BinaryStep kResidual{BinaryKind::kAdd, kEpilogueInput};
constexpr BinaryStep kGate{BinaryKind::kMultiply, kEpilogueInput};
constexpr UnaryFunction kLeaky{UnaryKind::kLeakyRelu, 0.25F};
constexpr LinearCoding kCoding{ElementType::kUInt8, 0.5F, 3};

class Products : public GraphFixture {
public:
    const Node& matmul(ElementwiseProgram epilogue) {
        const MatMulParameters parameters{.form = {WeightFormat::kPlain, std::move(epilogue)}};
        return *builder.add("MatMul", {input("x"), input("w", {3, 3}), input("b", {3}), input("r")}, parameters)
                    ->producer();
    }
};

TEST_F(Products, ShowTheirEpilogue) {
    const Node& node = matmul({kResidual, kLeaky});
    EXPECT_FALSE(node.is_standard());
    EXPECT_EQ(node.label(), "MatMul+Bias+Add+LeakyRelu");
    EXPECT_EQ(node.parameters.text(), "epilogue=[Add(x, $3), LeakyRelu(x, 0.25)]");
}

TEST_F(Products, AnEpilogueThatNoKernelHasIsRefusedAndNotSkipped) {
    const CpuProvider cpu;
    const BinaryStep difference{BinaryKind::kSubtract, kEpilogueInput};
    for (const ElementwiseProgram& epilogue : {ElementwiseProgram{difference},
                                               {kLeaky, kLeaky},
                                               {kLeaky, kResidual},
                                               {kResidual, kGate},
                                               {kLeaky, kCoding}}) {
        const Node& node = matmul(epilogue);
        EXPECT_FALSE(cpu.wants_program("MatMul", epilogue)) << node.label();
        EXPECT_THAT([&] { return cpu.bind(node, nullptr); }, fails_with(ErrorCode::kNotImplemented, node.label()));
    }
    EXPECT_TRUE(cpu.wants_program("MatMul", {kLeaky, kGate}));
    EXPECT_FALSE(cpu.wants_program("Conv", {kLeaky, kGate}));
}

TEST_F(Products, WeightsMustHaveTheTypeOfTheirFormat) {
    const MatMulParameters halves{.form = {WeightFormat::kFloat16}};
    EXPECT_THAT([&] { builder.add("MatMul", {input("x"), input("w", {3, 3})}, halves); },
                is_refused_with("must be float16"));
}

}  // namespace
}  // namespace sardonyx
