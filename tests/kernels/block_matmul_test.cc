#include <cmath>

#include "core/rounding.h"
#include "kernels/cpu/quantized/block_packing.h"
#include "kernels/cpu/quantized/packed_block_matmul.h"
#include "tests/kernels/sampled_epilogue.h"

namespace sardonyx::cpu {
namespace {

/// What a row stands for once each chunk has been rounded to int8.
void round_to_chunks(std::span<float> row, size_t length) {
    for (size_t first = 0; first < row.size(); first += length) {
        const std::span chunk = row.subspan(first, std::min(length, row.size() - first));
        const float scale = std::abs(std::ranges::max(chunk, {}, [](float number) { return std::abs(number); })) / 127;
        std::ranges::transform(chunk, chunk.begin(),
                               [&](float number) { return std::nearbyint(number * (1 / scale)) * scale; });
    }
}

std::vector<std::uint8_t> sampled_bytes(Sampler& sampler, int64_t count) {
    std::vector<std::uint8_t> bytes(count);
    std::ranges::generate(bytes, [&] { return sampler.between(0, 255); });
    return bytes;
}

class SampledWeights {
public:
    SampledWeights(Sampler& sampler, int64_t depth, int64_t columns)
        : format{depth, columns, sampler.one_of({2, 4, 4, 4, 8, 8}), sampler.one_of({16, 32, 32, 128, 512})},
          scales(columns * ceil_divide(depth, format.block_size)),
          blocks_(ceil_divide(depth, format.block_size)),
          codes_(sampled_bytes(sampler, columns * blocks_ * format.block_size * format.bits / 8)) {
        if (format.bits == 4 && depth % format.block_size == 0 && sampler.coin()) {
            format.codebook = sampler.one_of({Codebook::kFloat4, Codebook::kNormalFloat4});
        } else if (sampler.coin()) {
            zero_points_ = sampled_bytes(sampler, columns * ceil_divide(blocks_ * format.bits, 8));
        }
        const bool are_short = sampler.coin();
        std::ranges::generate(scales, [&] {
            return are_short ? static_cast<float>(sampler.between(-2047, 2047)) / 2048 : sampler.real();
        });
    }

    [[nodiscard]] double at(int64_t column, int64_t step) const {
        const int64_t block = step / format.block_size;
        const double scale = scales[column * blocks_ + block];
        if (format.codebook != Codebook::kLinear) {
            return BlockWeights(format).table()[code_at(codes_, column, step ^ 1)] * scale;
        }
        const int zero_point = zero_points_.empty() ? 1 << (format.bits - 1) : code_at(zero_points_, column, block);
        return (code_at(codes_, column, step) - zero_point) * scale;
    }

    [[nodiscard]] BlockPacking packing(ThreadPool& pool) const {
        return {BlockWeights(format),
                {codes_.data(), scales.data(), zero_points_.empty() ? nullptr : zero_points_.data()},
                pool};
    }

    std::vector<float> multiply(const float* left, int64_t rows, bool may_quantize, const SampledEpilogue* epilogue,
                                ThreadPool& pool) const {
        const BlockPacking layout = packing(pool);
        const GuardedArray packed = GuardedArray::scratch(layout.size());
        std::fill_n(packed.data(), packed.size(), 0.0F);
        layout.pack(packed.bytes(), pool);
        const PackedBlockMatMul product(rows, format.depth, layout.strips_in(packed.bytes()), may_quantize,
                                        pool.thread_count());
        const GuardedArray output(dense({rows, format.columns}));
        product.run(left, output.data(), epilogue != nullptr ? epilogue->prepare(output) : Epilogue(),
                    GuardedArray::scratch(product.scratch_size()).bytes(), pool);
        return output.elements();
    }

    BlockFormat format;
    std::vector<float> scales;

private:
    [[nodiscard]] int code_at(const std::vector<std::uint8_t>& bytes, int64_t column, int64_t index) const {
        const std::uint8_t byte = bytes[column * (std::ssize(bytes) / format.columns) + index * format.bits / 8];
        return byte >> (index * format.bits % 8) & ((1 << format.bits) - 1);
    }

    int64_t blocks_;
    std::vector<std::uint8_t> codes_;
    std::vector<std::uint8_t> zero_points_;
};

void check_blocks(Sampler& sampler, int64_t rows, int64_t depth, int64_t columns) {
    const SampledWeights weights(sampler, depth, columns);
    const BlockFormat& format = weights.format;
    SCOPED_TRACE(to_string(Shape{rows, depth, columns, format.bits, format.block_size}));
    const bool may_quantize = sampler.coin();
    const GuardedArray left(dense({rows, depth}), sampler);
    const SampledEpilogue epilogue(sampler, dense({rows, columns}), columns, true);

    std::vector<float> factors = left.elements();
    std::vector<double> expected(rows * columns);
    for (int64_t row = 0; row < rows; ++row) {
        if (may_quantize && format.codebook == Codebook::kLinear) {
            round_to_chunks(std::span(factors).subspan(row * depth, depth),
                            std::min(format.block_size, kMaxChunkLength));
        }
        for (int64_t column = 0; column < columns; ++column) {
            double sum = 0;
            for (int64_t step = 0; step < depth; ++step) {
                sum += factors[row * depth + step] * weights.at(column, step);
            }
            expected[row * columns + column] = epilogue.finish(sum, row * columns + column, column);
        }
    }
    // Codes of 8 bits make terms 16 times as large, and so the rounding of their sums.
    expect_result(expected, format.bits <= 4 ? 2e-4 : 3e-3,
                  [&](ThreadPool& pool) { return weights.multiply(left.data(), rows, may_quantize, &epilogue, pool); });
}

TEST(PackedBlockMatMul, MatchesTheDecodedWeights) {
    Sampler sampler(7);
    for (int trial = 0; trial < 200; ++trial) {
        const int64_t depth = sampler.coin() ? sampler.near({1, 16, 32, 96, 300}) : sampler.one_of({32, 96, 640});
        check_blocks(sampler, sampler.one_of({1, 1, 2, 3, 4, 5, 13, 19}), depth, sampler.near({1, 8, 16, 32, 80, 200}));
    }
    check_blocks(sampler, 290, 64, 40);
}

TEST(PackedBlockMatMul, GivesARowTheSameBitsAmongAnyOthers) {
    Sampler sampler(8);
    ThreadPool pool(2);
    for (int trial = 0; trial < 60; ++trial) {
        const int64_t rows = sampler.one_of({2, 7, 16, 41});
        const int64_t depth = sampler.one_of({40, 128, 1056});
        const SampledWeights weights(sampler, depth, sampler.near({16, 90}));
        const GuardedArray left(dense({rows, depth}), sampler);
        const bool may_quantize = sampler.coin();
        const std::vector<float> together = weights.multiply(left.data(), rows, may_quantize, nullptr, pool);
        const int64_t row = sampler.between(0, rows - 1);
        const std::vector<float> alone = weights.multiply(left.data() + row * depth, 1, may_quantize, nullptr, pool);
        ASSERT_TRUE(std::equal(alone.begin(), alone.end(), together.begin() + row * weights.format.columns)) << trial;
    }
}

TEST(PackedBlockMatMul, LosesNoNanOrInfinityAndMakesNone) {
    Sampler sampler(10);
    ThreadPool pool(1);
    constexpr int64_t kDepth = 1056;
    for (int trial = 0; trial < 40; ++trial) {
        const SampledWeights weights(sampler, kDepth, 20);
        std::vector<float> rows(2 * kDepth, sampler.one_of({0.0F, 0x1p-140F, 0x1p-122F, 1.0F}));
        rows[sampler.between(0, kDepth - 1)] = sampler.one_of({NAN, INFINITY, -INFINITY});
        const std::vector<float> output = weights.multiply(rows.data(), 2, true, nullptr, pool);
        const auto is_finite = [](float number) { return std::isfinite(number); };
        EXPECT_TRUE(std::none_of(output.begin(), output.begin() + 20, is_finite)) << trial;
        EXPECT_TRUE(std::all_of(output.begin() + 20, output.end(), is_finite)) << trial;
    }
}

TEST(BlockPacking, ShortensScalesOnlyIfNoneChanges) {
    Sampler sampler(9);
    ThreadPool pool(1);
    SampledWeights weights(sampler, 1024, 3);
    const auto are_short_with = [&](float scale) {
        std::ranges::fill(weights.scales, 1.0F);
        weights.scales.back() = scale;
        const BlockPacking packing = weights.packing(pool);
        return packing.strips_in(GuardedArray::scratch(packing.size()).bytes()).scale_unit != 0;
    };
    for (const float scale : {0.0F, -0.0F, -0x1.ffcp0F, 0x1p-30F, 0x1p30F}) {
        EXPECT_TRUE(are_short_with(scale)) << scale;
    }
    for (const float scale : {0x1.002p0F, 0x1p-31F, 0x1p31F, 0x1p-130F, INFINITY, NAN}) {
        EXPECT_FALSE(are_short_with(scale)) << scale;
    }
}

}  // namespace
}  // namespace sardonyx::cpu
