#include "kernels/cpu/norm/normalization.h"

namespace sardonyx::cpu {
namespace {

/// In cycles: adding up the lanes, a square root and a division, each of which waits for the one before.
constexpr int64_t kCostOfARow = 60;

template <typename Row>
void apply_to_rows(void (*kernel)(const Row&), const Row& first, int64_t count, int64_t element_cost,
                   ThreadPool& pool) {
    pool.parallel_for(count, kCostOfARow + first.count * element_cost, [&](WorkRange range) {
        Row row = first;
        for (int64_t index = range.begin; index < range.end; ++index) {
            row.input = first.input + index * first.count;
            row.output = first.output + index * first.count;
            kernel(row);
        }
    });
}

}  // namespace

void softmax_rows(const SoftmaxRow& first, int64_t count, ThreadPool& pool) {
    apply_to_rows(vector_kernels().softmax, first, count, 2, pool);
}

void normalize_rows(const NormalizationRow& first, int64_t count, ThreadPool& pool) {
    apply_to_rows(vector_kernels().normalize, first, count, 1, pool);
}

}  // namespace sardonyx::cpu
