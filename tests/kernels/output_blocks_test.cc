#include "kernels/cpu/gemm/output_blocks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "core/rounding.h"
#include "tests/kernels/sampler.h"

namespace sardonyx::cpu {
namespace {

OutputBlocks::Sizes sizes_of(int64_t rows, int64_t depth, int64_t columns, int64_t panel_width) {
    return {rows, depth, columns, 1, 6, panel_width, 4 * std::min<int64_t>(depth, 512)};
}

TEST(OutputBlocks, CoverEveryOutputOnce) {
    Sampler sampler(1);
    for (int trial = 0; trial < 200; ++trial) {
        const OutputBlocks::Sizes sizes = sizes_of(sampler.near({1, 6, 49, 700}), sampler.near({1, 64, 3000}),
                                                   sampler.near({1, 16, 100, 400}), sampler.one_of({16, 64}));
        const OutputBlocks blocks(sizes, sampler.one_of({1, 2, 3, 64}));
        std::vector<int> visits(sizes.rows * sizes.columns);
        for (int64_t index = 0; index < blocks.size(); ++index) {
            const OutputBlocks::Block block = blocks[index];
            ASSERT_GT(block.rows, 0);
            ASSERT_LE(block.rows, std::min(blocks[0].rows, OutputBlocks::kMaxRows));
            for (int64_t row = block.first_row; row < block.first_row + block.rows; ++row) {
                for (int64_t column = block.first_column; column < block.end_column; ++column) {
                    ++visits[row * sizes.columns + column];
                }
            }
        }
        ASSERT_EQ(std::ranges::count(visits, 1), std::ssize(visits));
    }
}

TEST(OutputBlocks, GiveEachOfSixteenThreadsAnEqualShare) {
    constexpr int kThreads = 16;
    for (const Shape& shape :
         {Shape{128, 768, 768}, Shape{197, 3072, 768}, Shape{3136, 64, 256}, Shape{196, 2304, 256}}) {
        const OutputBlocks blocks(sizes_of(shape[0], shape[1], shape[2], 64), kThreads);
        ASSERT_EQ(blocks.size() % kThreads, 0) << to_string(shape);
        std::vector<int64_t> outputs(kThreads);
        for (int64_t index = 0; index < blocks.size(); ++index) {
            const OutputBlocks::Block block = blocks[index];
            outputs[index * kThreads / blocks.size()] += block.rows * (block.end_column - block.first_column);
        }
        EXPECT_LE(std::ranges::max(outputs) * kThreads * 10, shape[0] * shape[2] * 11) << to_string(shape);
    }
}

TEST(OutputBlocks, KeepSixtyFourThreadsBusy) {
    constexpr int kThreads = 64;
    for (const int64_t panel_width : {16, 64}) {
        for (const Shape& shape :
             {Shape{128, 768, 768}, Shape{197, 3072, 768}, Shape{3136, 64, 256}, Shape{49, 2048, 512}}) {
            const OutputBlocks blocks(sizes_of(shape[0], shape[1], shape[2], panel_width), kThreads);
            const int64_t largest = blocks[0].rows * blocks[0].end_column;
            // Even if every block were as large as the largest, half of all the threads' time would be used.
            EXPECT_LE(ceil_divide(blocks.size(), kThreads) * largest, 2 * shape[0] * shape[2] / kThreads)
                << to_string(shape);
        }
    }
}

}  // namespace
}  // namespace sardonyx::cpu
