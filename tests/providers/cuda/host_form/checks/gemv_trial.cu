// One row times 4-bit weights in blocks of 32, with the row quantised to int8.

#include <gtest/gtest.h>

#include "tests/providers/cuda/host_form/checks/trial.h"

namespace sardonyx::cuda {
namespace {

using std::uint32_t;
using Codes = Pack<uint32_t, 4>;  // Of a word's eight weights, the first four are the low halves of its bytes.

enum class Flaw : std::uint8_t { kNone, kNoBarrier, kNoWaitForEarlierKernels };

/// A warp takes two columns.
struct Gemv {
    static constexpr int kWarps = 8;
    static constexpr int kThreads = 32 * kWarps;
    static constexpr bool kWaitsItself = true;
    static constexpr int kColumns = 2;
    static constexpr int kDepth = 2048;
    static constexpr int kBlocks = kDepth / 32;
    static constexpr int kSteps = kBlocks / 32;

    struct Row {
        uint32_t words[8][kBlocks + 4];
        float scales[kBlocks];
        int sums[kBlocks];
    };

    const Codes* weight_codes;
    const __half* weight_scales;
    const float* input;
    float* output;
    int columns;
    Flaw flaw;

    void quantize(Row& row) const {
        for (int step = 0; step < kDepth / 4 / kThreads; ++step) {
            const int word = step * kThreads + threadIdx.x;
            const Pack<float> x = load_pack<4>(input + 4 * word);
            float most = std::max({std::fabs(x[0]), std::fabs(x[1]), std::fabs(x[2]), std::fabs(x[3])});
            for (int distance = 1; distance < 8; distance *= 2) {
                most = std::fmax(most, shuffle_xor(most, distance));
            }
            Pack<std::int8_t, 4> four;
            int sum = 0;
            for (int index = 0; index < 4; ++index) {
                sum += four[index] = static_cast<std::int8_t>(std::lrint(x[index] * (most == 0 ? 0 : 127 / most)));
            }
            for (int distance = 1; distance < 8; distance *= 2) {
                sum += shuffle_xor(sum, distance);
            }
            row.words[word % 8][word / 8] = bits_as<uint32_t>(four);
            if (word % 8 == 0) {
                row.scales[word / 8] = most * (1.0F / 127);
                row.sums[word / 8] = sum;
            }
        }
    }

    void operator()(const Addresses& /*unused*/) const {
        Row& row = static_shared<Row>();
        const int lane = threadIdx.x % 32;
        const int first = (blockIdx.x * kWarps + threadIdx.x / 32) * kColumns;
        Codes codes[kColumns][kSteps];
        __half scales[kColumns][kSteps];
        for (int index = 0; index < kColumns * kSteps; ++index) {
            const int block = std::min(first + index / kSteps, columns - 1) * kBlocks + index % kSteps * 32 + lane;
            codes[index / kSteps][index % kSteps] = load_streaming(weight_codes + block);
            scales[index / kSteps][index % kSteps] = load_streaming(weight_scales + block);
        }
        if (flaw != Flaw::kNoWaitForEarlierKernels) {
            wait_for_earlier_kernels();
        }
        quantize(row);
        if (flaw != Flaw::kNoBarrier) {
            barrier();
        }

        for (int column = 0; column < kColumns; ++column) {
            float sum = 0;
            for (int step = 0; step < kSteps; ++step) {
                const int block = step * 32 + lane;
                int dot = -8 * row.sums[block];
                for (int word = 0; word < 4; ++word) {
                    dot = dp4a(codes[column][step][word] & 0x0F0F0F0F, row.words[2 * word][block], dot);
                    dot = dp4a(codes[column][step][word] >> 4 & 0x0F0F0F0F, row.words[2 * word + 1][block], dot);
                }
                sum += dot * row.scales[block] * float(scales[column][step]);
            }
            for (int distance = 16; distance > 0; distance /= 2) {
                sum += shuffle_xor(sum, distance);
            }
            if (lane == 0 && first + column < columns) {
                output[first + column] = sum;
            }
        }
    }
};

double error_of(Flaw flaw) {
    constexpr int kWidth = 37;
    std::vector<Codes> codes(kWidth * Gemv::kBlocks);
    std::mt19937 generator(1);
    for (Codes& block : codes) {
        std::ranges::generate(block.lanes, std::ref(generator));
    }
    const auto scales = random_elements<__half>(codes.size(), 2);
    const auto input = random_elements<float>(Gemv::kDepth, 3);
    std::vector<float> output(kWidth);

    run_on_host(Gemv{codes.data(), scales.data(), input.data(), output.data(), kWidth, flaw},
                {blocks_for(kWidth, Gemv::kWarps * Gemv::kColumns), Gemv::kThreads});

    std::vector<double> expected(kWidth);
    for (int place = 0; place < kWidth * Gemv::kDepth; ++place) {
        const int code = codes[place / 32][place / 8 % 4] >> (place % 4 * 8 + place / 4 % 2 * 4) & 15;
        expected[place / Gemv::kDepth] += (code - 8) * float(scales[place / 32]) * input[place % Gemv::kDepth];
    }
    return relative_error(output, expected);
}

TEST(GemvTrial, HasOnlyTheErrorOfItsQuantisedRow) {
    EXPECT_LT(error_of(Flaw::kNone), 1.0 / 127);
}

TEST(GemvTrial, IsWrongWithAnyFlaw) {
    EXPECT_GT(error_of(Flaw::kNoBarrier), 0.1);
    EXPECT_THROW(error_of(Flaw::kNoWaitForEarlierKernels), host_form::KernelError);
}

}  // namespace
}  // namespace sardonyx::cuda
