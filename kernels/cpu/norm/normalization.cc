#include "kernels/cpu/norm/normalization.h"

#include "kernels/cpu/reduce/line_bundles.h"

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

void softmax_along(const Geometry& tensor, size_t axis, bool logarithm, const float* input, float* output,
                   ThreadPool& pool) {
    LineBundles(tensor, axis, true).for_each(2, pool, [&](const Bundle& bundle) {
        LineTile tile;
        bundle.gather(input, tensor.type, tensor.type, tile);
        vector_kernels().softmax_columns(static_cast<float*>(tile.data()), bundle.first.length, bundle.count,
                                         logarithm);
        bundle.scatter(tile.data(), tensor.type, output);
    });
}

void normalize_rows(const NormalizationRow& first, int64_t count, ThreadPool& pool) {
    apply_to_rows(vector_kernels().normalize, first, count, 1, pool);
}

}  // namespace sardonyx::cpu
