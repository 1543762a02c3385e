#include "kernels/cpu/gemm/determinant.h"

#include <algorithm>
#include <cmath>
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

using std::int64_t;

/// Gaussian elimination with partial pivoting.
double determinant(double* matrix, int64_t side) {
    double product = 1;
    CheckpointCounter counter;
    for (int64_t step = 0; step < side; ++step) {
        double* top = matrix + step * side;
        double* pivot = top;
        for (double* row = top + side; row < matrix + side * side; row += side) {
            pivot = std::abs(row[step]) > std::abs(pivot[step]) ? row : pivot;
        }
        if (pivot != top) {
            std::swap_ranges(top + step, top + side, pivot + step);
            product = -product;
        }
        product *= top[step];
        for (double* row = top + side; row < matrix + side * side; row += side) {
            // Below a zero pivot there are only zeros and NaN, which must carry on as they are.
            const double factor = top[step] != 0 ? row[step] / top[step] : row[step];
            for (int64_t column = step + 1; column < side; ++column) {
                row[column] -= factor * top[column];
            }
            counter.add(side - step);
        }
    }
    return product;
}

}  // namespace

void compute_determinants(double* matrices, int64_t count, int64_t side, double* output, ThreadPool& pool) {
    pool.parallel_for(count, side * side * (side / 3 + 5), [&](WorkRange range) {
        for (int64_t matrix = range.begin; matrix < range.end; ++matrix) {
            output[matrix] = determinant(matrices + matrix * side * side, side);
        }
    });
}

}  // namespace sardonyx::cpu
