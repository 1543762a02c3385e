#include "kernels/cpu/gemm/inner_products.h"

#include "kernels/common/strided.h"
#include "kernels/cpu/reduce/fold_kernels.h"

namespace sardonyx::cpu {

InnerProducts::InnerProducts(const Geometry& left, const Geometry& right, const Shape& output)
    : row_starts_{left.without_axis(left.rank() - 1).broadcast_to(output),
                  right.without_axis(right.rank() - 1).broadcast_to(output)},
      length_(left.shape.back()) {
    coalesce(row_starts_);
}

void InnerProducts::run(const float* left, const float* right, float* output, ThreadPool& pool) const {
    // In cycles, to find a row and add up its lanes.
    constexpr int64_t kCostOfARow = 20;
    const int64_t count = row_starts_[0].element_count();
    if (length_ == 0) {
        std::fill_n(output, count, 0.0F);
        return;
    }
    const auto inner_product = fold_kernels().inner_product;
    pool.parallel_for(count, kCostOfARow + length_ / 4, [&](WorkRange range) {
        Cursor first(row_starts_[0], range.begin);
        Cursor second(row_starts_[1], range.begin);
        for (int64_t row = range.begin; row < range.end; ++row, first.advance(), second.advance()) {
            output[row] = inner_product(left + first.offset(), right + second.offset(), length_);
        }
    });
}

}  // namespace sardonyx::cpu
