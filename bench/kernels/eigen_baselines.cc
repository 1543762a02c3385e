#include "bench/kernels/eigen_baselines.h"

#include <Eigen/Core>
#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

namespace sardonyx::eigen {
namespace {

using std::int64_t;

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using InputRow = Eigen::Map<const Eigen::ArrayXf>;
using OutputRow = Eigen::Map<Eigen::ArrayXf>;

}  // namespace

void multiply(const float* left, const float* right, float* output, int64_t rows, int64_t depth, int64_t columns) {
    Eigen::Map<Matrix>(output, rows, columns).noalias() =
        Eigen::Map<const Matrix>(left, rows, depth) * Eigen::Map<const Matrix>(right, depth, columns);
}

void softmax(const float* input, float* output, int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; ++row) {
        const InputRow logits(input + row * columns, columns);
        OutputRow result(output + row * columns, columns);
        result = (logits - logits.maxCoeff()).exp();
        result *= 1 / result.sum();
    }
}

void layer_normalization(const float* input, const float* gain, const float* shift, float epsilon, float* output,
                         int64_t rows, int64_t columns) {
    for (int64_t row = 0; row < rows; ++row) {
        const InputRow elements(input + row * columns, columns);
        const float mean = elements.mean();
        const float factor = 1 / std::sqrt((elements - mean).square().mean() + epsilon);
        OutputRow(output + row * columns, columns) =
            (elements - mean) * factor * InputRow(gain, columns) + InputRow(shift, columns);
    }
}

void gelu(const float* input, float* output, int64_t count) {
    const InputRow x(input, count);
    OutputRow(output, count) = 0.5F * x * (1 + (x * (1 / std::numbers::sqrt2_v<float>)).erf());
}

}  // namespace sardonyx::eigen
