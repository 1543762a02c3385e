// Flash attention in float16, on tensors of [batch, tokens, heads, head size].

#include <gtest/gtest.h>

#include "tests/providers/cuda/host_form/checks/trial.h"

namespace sardonyx::cuda {
namespace {

using std::uint32_t;

enum class Flaw : std::uint8_t {
    kNone,
    kNoFirstBarrier,
    kNoMiddleBarrier,
    kNoLastBarrier,
    kNoWaitForCopies,
    kSwappedKeyFragments,
    kSwappedWeightFragments,
    kUntransposedValues,
    kWrongLaneOfRow,
};

struct Problem {
    int batch;
    int heads;
    int shared_heads;
    int query_count;
    int key_room;
    bool is_causal;  // The last query sees the last valid key.
    bool is_ragged;  // With a bias too.
};

/// Each of four warps owns `kBands` bands of 16 queries.
template <int kSize, int kBands>
struct Attention : Problem {
    static constexpr int kThreads = 128;
    static constexpr int kKeys = 64;
    static constexpr int kQueries = 64 * kBands;
    static constexpr int kStride = kSize + 8;
    static constexpr float kLog2E = 1.44269504F;

    const __half* query_data;
    const __half* key_data;
    const __half* value_data;
    const __half* bias;  // [batch, key room], or null.
    const int* key_lengths;
    __half* output;
    float scale;
    Flaw flaw;

    template <int kRows>
    static void start_copy(__half* tile, const __half* source, int64_t stride, int valid) {
        for (int piece = 0; piece < kRows * kSize / 8 / kThreads; ++piece) {
            const int index = piece * kThreads + threadIdx.x;
            const int row = index / (kSize / 8);
            const int column = index % (kSize / 8) * 8;
            copy_async(tile + row * kStride + column, row < valid ? source + row * stride + column : source,
                       row < valid);
        }
    }

    void finish_copies(Flaw missing_barrier) const {
        commit_copies();
        if (flaw != Flaw::kNoWaitForCopies) {
            wait_for_copies();
        }
        if (flaw != missing_barrier) {
            barrier();
        }
    }

    void operator()(const Addresses& /*unused*/) const {
        __half* const query_tile = dynamic_shared<__half>();
        __half* const key_tile = query_tile + kQueries * kStride;
        __half* const value_tile = key_tile + kKeys * kStride;

        const int lane = threadIdx.x % 32;
        const int warp_row = threadIdx.x / 32 * 16 * kBands;
        const int entry = blockIdx.z;
        const int first_query = (gridDim.x - 1 - blockIdx.x) * kQueries;
        const int length = key_lengths[entry];
        const int diagonal = length - query_count;
        const int key_end = is_causal ? std::min(length, first_query + kQueries + diagonal) : length;
        const int64_t query_stride = heads * kSize;
        const int64_t key_stride = shared_heads * kSize;
        const int64_t query_start = (entry * query_count + first_query) * query_stride + blockIdx.y * kSize;
        const int64_t key_start = entry * key_stride * key_room + blockIdx.y / (heads / shared_heads) * kSize;

        start_copy<kQueries>(query_tile, query_data + query_start, query_stride, query_count - first_query);
        start_copy<kKeys>(key_tile, key_data + key_start, key_stride, length);
        finish_copies(Flaw::kNoFirstBarrier);

        uint32_t queries[kBands][kSize / 16][4];
        float sums[kBands][kSize / 8][4] = {};
        float largest[kBands][2];
        float totals[kBands][2] = {};
        for (int band = 0; band < kBands; ++band) {
            largest[band][0] = largest[band][1] = -INFINITY;
            for (int step = 0; step < kSize / 16; ++step) {
                const int row = warp_row + band * 16 + lane % 16;
                load_matrices(queries[band][step], query_tile + row * kStride + step * 16 + lane / 16 * 8);
            }
        }

        for (int first_key = 0; first_key < key_end; first_key += kKeys) {
            start_copy<kKeys>(value_tile, value_data + key_start + first_key * key_stride, key_stride,
                              length - first_key);
            float scores[kBands][kKeys / 8][4] = {};
            for (int step = 0; step < kSize / 16; ++step) {
                for (int group = 0; group < kKeys / 16; ++group) {
                    uint32_t keys[4];
                    const int row = group * 16 + lane / 16 * 8 + lane % 8;
                    load_matrices(keys, key_tile + row * kStride + step * 16 + lane / 8 % 2 * 8);
                    if (flaw == Flaw::kSwappedKeyFragments) {
                        std::swap(keys[1], keys[2]);
                    }
                    for (int band = 0; band < kBands; ++band) {
                        mma<__half>(scores[band][2 * group], queries[band][step], keys[0], keys[1]);
                        mma<__half>(scores[band][2 * group + 1], queries[band][step], keys[2], keys[3]);
                    }
                }
            }
            finish_copies(Flaw::kNoMiddleBarrier);
            if (const int next = first_key + kKeys; next < key_end) {
                start_copy<kKeys>(key_tile, key_data + key_start + next * key_stride, key_stride, length - next);
            }

            const int last_key = first_key + kKeys - 1;
            const bool is_plain =
                bias == nullptr && last_key < length && (!is_causal || last_key <= first_query + diagonal);
            const float factor = is_plain ? scale * kLog2E : 1;
            for (int column = 0; column < kKeys / 4 && !is_plain; ++column) {
                const int key = first_key + column / 2 * 8 + lane % 4 * 2 + column % 2;
                const float added = bias != nullptr && key < length ? float(bias[entry * key_room + key]) : 0;
                for (int row = 0; row < 2 * kBands; ++row) {
                    const int query = first_query + warp_row + row * 8 + lane / 4;
                    const bool is_seen = key < length && (!is_causal || key <= query + diagonal);
                    float& score = scores[row / 2][column / 2][row % 2 * 2 + column % 2];
                    score = is_seen ? (score * scale + added) * kLog2E : -INFINITY;
                }
            }
            for (int row = 0; row < 2 * kBands; ++row) {
                const int band = row / 2;
                const int slot = row % 2 * 2;
                float most = -INFINITY;
                for (auto& four : scores[band]) {
                    most = std::fmax(most, std::fmax(four[slot], four[slot + 1]));
                }
                most = std::fmax(most, shuffle_xor(most, 1));
                most = std::fmax(std::fmax(most, shuffle_xor(most, 2)) * factor, largest[band][row % 2]);
                const float shift = most == -INFINITY ? 0 : most;
                const float correction = fast_exp2(largest[band][row % 2] - shift);
                largest[band][row % 2] = most;
                float total = totals[band][row % 2] * correction;
                for (auto& four : scores[band]) {
                    four[slot] = fast_exp2(four[slot] * factor - shift);
                    four[slot + 1] = fast_exp2(four[slot + 1] * factor - shift);
                    total += four[slot] + four[slot + 1];
                }
                totals[band][row % 2] = total;
                for (auto& four : sums[band]) {
                    four[slot] *= correction;
                    four[slot + 1] *= correction;
                }
            }

            for (int step = 0; step < kKeys / 16; ++step) {
                for (int group = 0; group < kSize / 16; ++group) {
                    uint32_t values[4];
                    const __half* row = value_tile + (step * 16 + lane % 16) * kStride + group * 16 + lane / 16 * 8;
                    if (flaw == Flaw::kUntransposedValues) {
                        load_matrices(values, row);
                    } else {
                        load_matrices<true>(values, row);
                    }
                    for (int band = 0; band < kBands; ++band) {
                        const auto& low = scores[band][2 * step];
                        const auto& high = scores[band][2 * step + 1];
                        uint32_t weights[4]{pair_of<__half>(low[0], low[1]), pair_of<__half>(low[2], low[3]),
                                            pair_of<__half>(high[0], high[1]), pair_of<__half>(high[2], high[3])};
                        if (flaw == Flaw::kSwappedWeightFragments) {
                            std::swap(weights[1], weights[2]);
                        }
                        mma<__half>(sums[band][2 * group], weights, values[0], values[1]);
                        mma<__half>(sums[band][2 * group + 1], weights, values[2], values[3]);
                    }
                }
            }
            finish_copies(Flaw::kNoLastBarrier);
        }

        for (int row = 0; row < 2 * kBands; ++row) {
            float total = totals[row / 2][row % 2];
            total += shuffle_xor(total, 1);
            total += shuffle_xor(total, flaw == Flaw::kWrongLaneOfRow ? 4 : 2);
            const float inverse = total == 0 ? 0 : 1 / total;
            if (const int query = warp_row + row * 8 + lane / 4; first_query + query < query_count) {
                auto* const words = reinterpret_cast<uint32_t*>(output + query_start + query * query_stride) + lane % 4;
                for (int group = 0; group < kSize / 8; ++group) {
                    const float* const two = sums[row / 2][group] + row % 2 * 2;
                    words[group * 4] = pair_of<__half>(two[0] * inverse, two[1] * inverse);
                }
            }
        }
    }

    /// Rows are numbered as they lie in memory.
    void attend_naively(int row, double* result) const {
        const int entry = row / heads / query_count;
        const int length = key_lengths[entry];
        const int end = is_causal ? row / heads % query_count + length - query_count + 1 : length;
        double total = 0;
        for (int key = 0; key < end; ++key) {
            const int start = ((entry * key_room + key) * shared_heads + row % heads / (heads / shared_heads)) * kSize;
            double score = 0;
            for (int index = 0; index < kSize; ++index) {
                score += float(query_data[row * kSize + index]) * float(key_data[start + index]);
            }
            const double weight = std::exp(score * scale + (bias != nullptr ? float(bias[entry * key_room + key]) : 0));
            total += weight;
            for (int index = 0; index < kSize; ++index) {
                result[index] += weight * float(value_data[start + index]);
            }
        }
        std::for_each(result, result + kSize, [&](double& sum) { sum = total == 0 ? 0 : sum / total; });
    }
};

template <int kSize, int kBands>
double error_of(const Problem& problem, Flaw flaw = Flaw::kNone) {
    using Kernel = Attention<kSize, kBands>;
    const int rows = problem.batch * problem.query_count * problem.heads;
    const int key_count = problem.batch * problem.key_room * problem.shared_heads * kSize;
    const auto queries = random_elements<__half>(rows * kSize, 1, 2);
    const auto keys = random_elements<__half>(key_count, 2, 2);
    const auto values = random_elements<__half>(key_count, 3);
    const auto bias = random_elements<__half>(problem.batch * problem.key_room, 4);
    std::vector<int> lengths(problem.batch, problem.key_room);
    for (int entry = 0; entry < problem.batch && problem.is_ragged; ++entry) {
        lengths[entry] -= entry * 37 % problem.key_room;
    }
    std::vector<__half> output(queries.size());
    const Kernel kernel{problem,
                        queries.data(),
                        keys.data(),
                        values.data(),
                        problem.is_ragged ? bias.data() : nullptr,
                        lengths.data(),
                        output.data(),
                        1 / std::sqrt(float{kSize}),
                        flaw};

    run_on_host(kernel, {dim3(blocks_for(problem.query_count, Kernel::kQueries), problem.heads, problem.batch),
                         Kernel::kThreads, (Kernel::kQueries + 2 * Kernel::kKeys) * Kernel::kStride * sizeof(__half)});

    std::vector<double> expected(output.size());
    for (int row = 0; row < rows; ++row) {
        kernel.attend_naively(row, &expected[row * kSize]);
    }
    return relative_error(output, expected);
}

// The GPU's error was 3e-4, which is that of rounding the result.
constexpr double kRounding = 4e-4;

TEST(AttentionTrial, IsAsRightAsOnAGpu) {
    EXPECT_LT((error_of<64, 1>({1, 2, 2, 128, 128, false, false})), kRounding);
    EXPECT_LT((error_of<32, 1>({3, 2, 2, 70, 128, false, true})), kRounding);
    EXPECT_LT((error_of<128, 1>({2, 2, 1, 77, 150, true, true})), kRounding);
    EXPECT_LT((error_of<64, 2>({2, 2, 1, 131, 150, true, true})), kRounding);
}

TEST(AttentionTrial, IsWrongWithAnyFlaw) {
    for (int flaw = 1; flaw <= static_cast<int>(Flaw::kWrongLaneOfRow); ++flaw) {
        EXPECT_GT((error_of<32, 1>({1, 1, 1, 64, 150, false, false}, static_cast<Flaw>(flaw))), 100 * kRounding)
            << flaw;
    }
}

}  // namespace
}  // namespace sardonyx::cuda
