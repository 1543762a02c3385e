#include <limits>
#include <numeric>

#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/gemm/gemv.h"
#include "kernels/cpu/gemm/matmul.h"
#include "kernels/cpu/gemm/packing.h"
#include "kernels/cpu/reduce/fold_kernels.h"
#include "tests/kernels/sampled_epilogue.h"
#include "tests/kernels/short_weights.h"

namespace sardonyx::cpu {
namespace {

struct ProductSize {
    int64_t rows;
    int64_t depth;
    int64_t columns;
};

Shape stack_of(Shape batch, int64_t rows, int64_t columns) {
    batch.append(Shape{rows, columns});
    return batch;
}

/// Multiplies two row-major stacks of `count` matrices.
template <typename Left>
std::vector<double> naive_product(const std::vector<Left>& left, const std::vector<float>& right, int64_t count,
                                  ProductSize size) {
    std::vector<double> result(count * size.rows * size.columns);
    for (int64_t row = 0; row < count * size.rows; ++row) {
        for (int64_t step = 0; step < size.depth; ++step) {
            const double factor = left[row * size.depth + step];
            const int64_t right_row = row / size.rows * size.depth + step;
            for (int64_t column = 0; column < size.columns; ++column) {
                result[row * size.columns + column] += factor * right[right_row * size.columns + column];
            }
        }
    }
    return result;
}

void check_matmul(Sampler& sampler, const Shape& left_batch, const Shape& right_batch, ProductSize size,
                  ElementType type = ElementType::kFloat32) {
    const auto [rows, depth, columns] = size;
    const GuardedArray left(sampler.with_contiguous_rows(stack_of(left_batch, rows, depth)), sampler);
    const GuardedArray right(sampler.strided(stack_of(right_batch, depth, columns)), sampler);
    SCOPED_TRACE(to_string(left.geometry().shape) + " x " + to_string(right.geometry().shape));
    const Shape batch = broadcast_shapes(left_batch, right_batch);
    const Geometry result = dense(stack_of(batch, rows, columns));
    const SampledEpilogue epilogue(sampler, result, columns, true);

    std::vector<double> expected = naive_product(
        rounded_to(left_type_for(type), left.broadcast_to(stack_of(batch, rows, depth))),
        rounded_to(type, right.broadcast_to(stack_of(batch, depth, columns))), element_count(batch), size);
    for (int64_t index = 0; index < std::ssize(expected); ++index) {
        expected[index] = epilogue.finish(expected[index], index, index % columns);
    }
    const TypedWeights weights(right, type);
    expect_result(expected, 1e-4, [&](ThreadPool& pool) {
        const GuardedArray packed(dense({MatMul::packed_size(weights.geometry)}));
        const GuardedArray output(result);
        MatMul::pack(weights.geometry, weights.data, packed.data(), pool);
        const MatMul product(left.geometry(), weights.geometry, pool.thread_count());
        product.run({left.data(), packed.data(), output.data(), epilogue.prepare(output)},
                    GuardedArray::scratch(product.scratch_size()).bytes(), pool);
        return output.elements();
    });
}

TEST(MatMul, HandlesEveryRemainderOfATile) {
    const VectorKernels& kernels = vector_kernels();
    Sampler sampler(1);
    for (int64_t rows = 1; rows <= 2 * kTileRows + 1; ++rows) {
        for (int64_t border = kernels.lanes; border <= kernels.panel_width + kernels.lanes; border += kernels.lanes) {
            for (const int64_t columns : {border - 1, border, border + 1}) {
                check_matmul(sampler, {}, {}, {rows, sampler.between(1, 19), columns});
            }
        }
    }
}

TEST(MatMul, PacksLongRowsThatManyPanelsRead) {
    const int64_t columns = 8 * vector_kernels().panel_width + 3;
    Sampler sampler(9);
    check_matmul(sampler, {}, {}, {13, 532, columns});
    check_matmul(sampler, {2}, {}, {131, 196, columns});
    check_matmul(sampler, {2}, {2}, {14, 192, columns});
}

TEST(MatMul, AppliesTheEpilogueOnceOverSeveralDepthBlocks) {
    Sampler sampler(2);
    for (int trial = 0; trial < 24; ++trial) {
        const ProductSize size{sampler.between(1, 15), sampler.near({128, 256, 384, 512, 768, 1024, 1600}),
                               sampler.near({1, 16, 48, 64})};
        check_matmul(sampler, {}, {}, size);
    }
}

TEST(MatMul, SharesTallAndWideProductsAmongThreads) {
    Sampler sampler(3);
    for (const ProductSize size : {ProductSize{531, 40, 33}, {265, 530, 20}, {1, 130, 700}, {70, 64, 390}}) {
        check_matmul(sampler, {}, {}, size);
    }
}

TEST(MatMul, BroadcastsBatches) {
    Sampler sampler(4);
    for (int trial = 0; trial < 40; ++trial) {
        const Shape left_batch = sampler.shrunk({2, 3, 2}).from(sampler.between(0, 3));
        const Shape right_batch = sampler.shrunk({2, 3, 2}).from(sampler.between(0, 3));
        const ProductSize size{sampler.between(1, 9), sampler.between(1, 20), sampler.near({1, 8, 16, 32})};
        check_matmul(sampler, left_batch, right_batch, size);
    }
}

TEST(MatMul, TakesWeightsOfSixteenBits) {
    Sampler sampler(10);
    for (const ElementType type : {ElementType::kFloat16, ElementType::kBFloat16}) {
        const int64_t grain = type == ElementType::kFloat16 ? 1 : kBFloat16DepthGrain;
        for (int trial = 0; trial < 30; ++trial) {
            const ProductSize size{sampler.near({1, 6, 12, 30}), round_up(sampler.near({1, 16, 200, 520}), grain),
                                   sampler.near({1, 16, 64, 128})};
            check_matmul(sampler, sampler.shrunk({2}), sampler.shrunk({2}), size, type);
        }
        check_matmul(sampler, {}, {}, {13, 536, 8 * vector_kernels().panel_width + 3}, type);
        check_matmul(sampler, {}, {}, {531, 40, 33}, type);
        check_matmul(sampler, {}, {}, {49, 3128, 150}, type);
        check_matmul(sampler, {}, {}, {300, 1608, 17}, type);
    }
}

TEST(Gemv, ReadsRowsOrColumnsWhereTheyLie) {
    Sampler sampler(31);
    for (int trial = 0; trial < 45; ++trial) {
        const int64_t outputs = sampler.near({1, 4, 64, 200});
        const bool has_one_column = trial % 3 == 0;
        const ProductSize size{has_one_column ? outputs : 1, sampler.near({1, 16, 150}), has_one_column ? 1 : outputs};
        const auto [rows, depth, columns] = size;
        const Shape batch{sampler.between(1, 3)};
        const Layout order = trial % 3 == 2 ? Layout() : Layout::with_innermost(1, 3);
        const GuardedArray left(sampler.with_contiguous_rows(stack_of(batch, rows, depth)), sampler);
        const GuardedArray right(dense(stack_of(batch, depth, columns), order), sampler);
        SCOPED_TRACE(to_string(left.geometry().shape) + " x " + to_string(right.geometry().shape));
        const Geometry result = dense(stack_of(batch, rows, columns));
        const SampledEpilogue epilogue(sampler, result, columns, false);

        std::vector<double> expected = naive_product(left.elements(), right.elements(), batch[0], size);
        for (int64_t index = 0; index < std::ssize(expected); ++index) {
            expected[index] = epilogue.finish(expected[index], index, index % columns);
        }
        const MatrixStacks stacks(left.geometry(), right.geometry());
        ASSERT_TRUE(Gemv::takes(stacks));
        expect_result(expected, 1e-4, [&](ThreadPool& pool) {
            const GuardedArray output(result);
            Gemv(stacks).run(left.data(), right.data(), output.data(), epilogue.prepare(output), pool);
            return output.elements();
        });
    }
}

TEST(Halves, ConvertAsTheScalarCodeDoes) {
    std::vector<std::uint16_t> every(65535);
    std::iota(every.begin(), every.end(), 0);
    const int64_t count = std::ssize(every);
    const std::vector<double> expected =
        to_doubles(Tensor::borrow(ElementType::kFloat16, {count}, every.data(), count * sizeof(std::uint16_t)));
    std::vector<float> floats(count);
    converter(ElementType::kFloat16, ElementType::kFloat32)(every.data(), 1, floats.data(), count);
    for (int64_t index = 0; index < count; ++index) {
        ASSERT_TRUE(floats[index] == expected[index] || (std::isnan(floats[index]) && std::isnan(expected[index])));
    }

    // The ties between neighbours, up to the one that rounds to infinity.
    std::vector<float> ties{65520};
    for (int64_t index = 0; std::isfinite(floats[index + 1]); ++index) {
        ties.push_back((floats[index] + floats[index + 1]) / 2);
    }
    Tensor halves(ElementType::kFloat16, {std::ssize(ties)});
    converter(ElementType::kFloat32, ElementType::kFloat16)(ties.data(), 1, halves.mutable_data(), std::ssize(ties));
    EXPECT_TRUE(std::ranges::equal(to_doubles(halves), rounded_to(ElementType::kFloat16, ties)));
}

TEST(RowProduct, HandlesEveryRemainderOfAPanel) {
    Sampler sampler(9);
    for (int trial = 0; trial < 40; ++trial) {
        const int64_t depth = sampler.between(1, 40);
        const int64_t columns = sampler.near({1, 16, 32, 64, 96, 128, 192});
        const GuardedArray row(dense({depth}), sampler);
        const GuardedArray matrix(dense({depth, columns}), sampler);
        const GuardedArray bias(dense({columns}), sampler);
        const bool has_bias = sampler.coin();
        std::vector<double> expected = naive_product(row.elements(), matrix.elements(), 1, {1, depth, columns});
        for (int64_t column = 0; has_bias && column < columns; ++column) {
            expected[column] += bias[column];
        }
        expect_result(expected, 1e-5, [&](ThreadPool&) {
            const GuardedArray packed(dense({packed_size(depth, columns)}));
            const GuardedArray output(dense({columns}));
            pack_matrix(depth, columns, matrix.data(), {columns, 1}, packed.data());
            fold_kernels().multiply_row({row.data(), depth, packed.data(), columns, vector_kernels().panel_width,
                                         has_bias ? bias.data() : nullptr, output.data()});
            return output.elements();
        });
    }
}

TEST(MatMul, LeavesOnlyTheEpilogueAtZeroDepth) {
    Sampler sampler(5);
    for (int trial = 0; trial < 12; ++trial) {
        check_matmul(sampler, {2}, {}, {sampler.between(1, 15), 0, sampler.near({1, 16, 64})});
    }
}

}  // namespace
}  // namespace sardonyx::cpu
