#include <limits>

#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/norm/normalization.h"
#include "kernels/cpu/reduce/fold_kernels.h"
#include "tests/kernels/guarded_array.h"
#include "tests/kernels/reference.h"

namespace sardonyx::cpu {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

TEST(Folds, KeepAnInfinityThatFillsARow) {
    for (const auto& [kind, infinity] : {std::pair{BinaryKind::kMax, -kInfinity}, {BinaryKind::kMin, kInfinity}}) {
        const std::vector<float> row(100, infinity);
        float total = 0;
        fold_kernels().fold_rows(kind, {.first = row.data(), .length = std::ssize(row)}, &total);
        EXPECT_EQ(total, infinity);
    }
}

/// The last is large enough to be shared among threads.
std::vector<Shape> row_shapes(Sampler& sampler) {
    std::vector<Shape> shapes(40);
    for (Shape& shape : shapes) {
        shape = {sampler.between(1, 4), sampler.near({1, 4, 8, 16, 32, 64, 80, 128, 384})};
    }
    shapes.push_back({150, 257});
    return shapes;
}

TEST(SoftmaxRows, MatchTheDefinition) {
    Sampler sampler(1);
    for (const Shape& shape : row_shapes(sampler)) {
        SCOPED_TRACE(to_string(shape));
        const int64_t length = shape[1];
        const GuardedArray input(dense(shape), sampler);
        const bool in_place = sampler.coin();
        SoftmaxRow row{.count = length, .logarithm = sampler.coin()};

        const float scale = sampler.one_of({1.0F, 0.125F, -3.0F, 20.0F});
        std::vector<double> expected(input.size());
        for (int64_t index = 0; index < input.size(); ++index) {
            input[index] *= scale;
            expected[index] = input[index];
        }
        for (int64_t start = 0; start < input.size(); start += length) {
            reference_softmax(std::span(expected).subspan(start, length));
        }
        for (double& element : expected) {
            element = row.logarithm ? std::log(element) : element;
        }

        expect_result(expected, 4e-6, [&](ThreadPool& pool) {
            const GuardedArray output(input.geometry());
            if (in_place) {
                output.copy_from(input);
            }
            row.input = in_place ? output.data() : input.data();
            row.output = output.data();
            softmax_rows(row, shape[0], pool);
            return output.elements();
        });
    }
}

TEST(SoftmaxRows, SurviveHugeLogitsAndMarkHopelessRows) {
    const std::vector<float> input{3e38F, -3e38F, -1e4F, -1e4F, -kInfinity, 0, -kInfinity, -kInfinity, kNan, 1};
    expect_result({1, 0, 0.5, 0.5, 0, 1, kNan, kNan, kNan, kNan}, 0, [&](ThreadPool& pool) {
        std::vector<float> output(input.size());
        softmax_rows({.input = input.data(), .output = output.data(), .count = 2}, 5, pool);
        return output;
    });
}

std::vector<double> naive_normalization(const NormalizationRow& row, int64_t count) {
    const auto length = static_cast<double>(row.count);
    std::vector<double> result;
    for (int64_t index = 0; index < count; ++index) {
        const std::span<const float> elements(row.input + index * row.count, row.count);
        const double mean = row.subtract_mean ? std::accumulate(elements.begin(), elements.end(), 0.0) / length : 0;
        double variance = 0;
        for (const float element : elements) {
            variance += (element - mean) * (element - mean) / length;
        }
        for (int64_t column = 0; column < row.count; ++column) {
            const double normal = (elements[column] - mean) / std::sqrt(variance + row.epsilon);
            const double scaled = row.gain != nullptr ? normal * row.gain[column] : normal;
            result.push_back(row.shift != nullptr ? scaled + row.shift[column] : scaled);
        }
    }
    return result;
}

void check_normalization(const GuardedArray& input, NormalizationRow row, bool in_place, double tolerance) {
    const int64_t count = input.size() / row.count;
    row.input = input.data();
    expect_result(naive_normalization(row, count), tolerance, [&](ThreadPool& pool) {
        const GuardedArray output(input.geometry());
        if (in_place) {
            output.copy_from(input);
            row.input = output.data();
        }
        row.output = output.data();
        normalize_rows(row, count, pool);
        return output.elements();
    });
}

TEST(NormalizationRows, MatchTheDefinition) {
    Sampler sampler(2);
    for (const Shape& shape : row_shapes(sampler)) {
        SCOPED_TRACE(to_string(shape));
        const GuardedArray input(dense(shape), sampler);
        const GuardedArray gain(dense({shape[1]}), sampler);
        const GuardedArray shift(dense({shape[1]}), sampler);
        const NormalizationRow row{.count = shape[1],
                                   .epsilon = 1e-3F,
                                   .subtract_mean = sampler.coin(),
                                   .gain = sampler.coin() ? gain.data() : nullptr,
                                   .shift = sampler.coin() ? shift.data() : nullptr};
        check_normalization(input, row, sampler.coin(), 4e-6);
    }
}

TEST(NormalizationRows, KeepTheVarianceWhenTheMeanIsLarge) {
    Sampler sampler(3);
    const GuardedArray input(dense({3, 100}), sampler);
    for (int64_t index = 0; index < input.size(); ++index) {
        input[index] += 1000;
    }
    check_normalization(input, {.count = 100, .epsilon = 1e-5F, .subtract_mean = true}, false, 1e-3);
}

/// A function may be off by `relative * |exact| + absolute + per_argument * |x|`.
struct Accuracy {
    const char* name;
    UnaryFunction function;
    double relative;
    double absolute = 0;
    double per_argument = 0;
};

// Tails that would be subnormal may become zero. GELU's negative tail is a difference of nearly equal terms.
constexpr std::array kAccuracies{
    Accuracy{"exp", {UnaryKind::kExp}, 3e-7, 2e-45},
    Accuracy{"expm1", {UnaryKind::kExpm1}, 5e-7},
    Accuracy{"log1p", {UnaryKind::kLog1p}, 5e-7},
    Accuracy{"tanh", {UnaryKind::kTanh}, 4e-7},
    Accuracy{"erf", {UnaryKind::kErf}, 6e-7},
    Accuracy{"sigmoid", {UnaryKind::kSigmoid}, 4e-7, 2e-38},
    Accuracy{"swish", {UnaryKind::kSwish, 1}, 5e-7, 0, 2e-38},
    Accuracy{"gelu", {UnaryKind::kGelu}, 2e-7, 0, 3e-7},
    Accuracy{"gelu_tanh", {UnaryKind::kGeluTanh}, 2e-7, 0, 2e-7},
    Accuracy{"floor", {UnaryKind::kFloor}, 0},
    Accuracy{"ceil", {UnaryKind::kCeil}, 0},
    Accuracy{"round", {UnaryKind::kRound}, 0},
    Accuracy{"sin", {UnaryKind::kSin}, 4e-7},
    Accuracy{"cos", {UnaryKind::kCos}, 4e-7},
    Accuracy{"asin", {UnaryKind::kAsin}, 4e-7},
    Accuracy{"acos", {UnaryKind::kAcos}, 4e-7},
    Accuracy{"atan", {UnaryKind::kAtan}, 4e-7},
    Accuracy{"selu", {UnaryKind::kSelu, 1.5F, 0.75F}, 6e-7},
    Accuracy{"celu", {UnaryKind::kCelu, 2}, 6e-7},
    Accuracy{"softplus", {UnaryKind::kSoftplus}, 6e-7, 2e-45},
    Accuracy{"mish", {UnaryKind::kMish}, 6e-7, 0, 2e-45},
};

void check_accuracy(const Accuracy& accuracy, const std::vector<float>& arguments) {
    const GuardedArray results(dense({std::ssize(arguments)}));
    const void* const input = arguments.data();
    unary_rows(accuracy.function, ElementType::kFloat32).apply(&input, results.data(), results.size());
    for (int64_t index = 0; index < results.size(); ++index) {
        const double x = arguments[index];
        double exact = reference_value(accuracy.function, x);
        exact = exact > std::numeric_limits<float>::max() ? kInfinity : exact;
        const double bound = accuracy.relative * std::abs(exact) + accuracy.absolute +
                             (std::isfinite(x) ? accuracy.per_argument * std::abs(x) : 0);
        ASSERT_TRUE(is_within(results[index], exact, bound))
            << accuracy.name << "(" << x << ") is " << results[index] << ", off by " << results[index] - exact;
    }
}

TEST(VectorMath, StaysWithinItsErrorBounds) {
    Sampler sampler(4);
    std::vector<float> arguments;
    for (int trial = 0; trial < 5001; ++trial) {
        arguments.push_back(sampler.real() * 5);
        arguments.push_back(sampler.real());
        arguments.push_back(sampler.real() * 110);
        const auto exponent = static_cast<int>(sampler.between(-90, 127));
        arguments.push_back(std::ldexp(sampler.real(), exponent));
    }
    for (const Accuracy& accuracy : kAccuracies) {
        check_accuracy(accuracy, arguments);
    }
}

TEST(VectorMath, MakesNoRotationOfAZeroAngle) {
    check_accuracy({"sin", {UnaryKind::kSin}, 0}, {0.0F});
    check_accuracy({"cos", {UnaryKind::kCos}, 0}, {0.0F});
}

TEST(VectorMath, TreatsNanInfinitiesAndExtremesAsLibmDoes) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    for (const Accuracy& accuracy : kAccuracies) {
        check_accuracy(accuracy, {kNan, kInfinity, -kInfinity, 0.0F, -0.0F, kLargest, -kLargest, 88.72F, 88.73F});
    }
}

}  // namespace
}  // namespace sardonyx::cpu
