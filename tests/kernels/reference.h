#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "core/tensor/shape.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/functions.h"
#include "tools/onnx_run/values/closeness.h"

// Naive double-precision arithmetic, and the comparison of a kernel with it.

namespace sardonyx::cpu {

inline Shape coordinates_of(int64_t index, const Shape& shape) {
    Shape coordinates(shape.size());
    for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
        coordinates[axis] = index % shape[axis];
    }
    return coordinates;
}

inline double reference_value(const UnaryFunction& function, double x) {
    switch (function.kind) {
        case UnaryKind::kIdentity:
            return x;
        case UnaryKind::kRelu:
            return std::max(x, 0.0);
        case UnaryKind::kClamp:
            return std::clamp<double>(x, function.alpha, function.beta);
        case UnaryKind::kHardSwish:
            return x * std::clamp(x / 6 + 0.5, 0.0, 1.0);
        case UnaryKind::kExp:
            return std::exp(x);
        case UnaryKind::kExpm1:
            return std::expm1(x);
        case UnaryKind::kLog1p:
            return std::log1p(x);
        case UnaryKind::kTanh:
            return std::tanh(x);
        case UnaryKind::kErf:
            return std::erf(x);
        case UnaryKind::kSigmoid:
            return 1 / (1 + std::exp(-x));
        case UnaryKind::kSwish:
            return x / (1 + std::exp(-function.alpha * x));
        case UnaryKind::kGelu:
            return x / 2 * std::erfc(-x / std::numbers::sqrt2);
        case UnaryKind::kGeluTanh:
            return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
        case UnaryKind::kFloor:
            return std::floor(x);
        case UnaryKind::kCeil:
            return std::ceil(x);
        case UnaryKind::kRound:
            return std::rint(x);
        case UnaryKind::kSin:
            return std::sin(x);
        case UnaryKind::kCos:
            return std::cos(x);
        case UnaryKind::kAsin:
            return std::asin(x);
        case UnaryKind::kAcos:
            return std::acos(x);
        case UnaryKind::kAtan:
            return std::atan(x);
        case UnaryKind::kSelu:
            return function.beta * (x < 0 ? function.alpha * std::expm1(x) : x);
        case UnaryKind::kCelu:
            return x < 0 ? function.alpha * std::expm1(x / function.alpha) : x;
        case UnaryKind::kSoftplus:
            return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
        case UnaryKind::kMish:
            return x * std::tanh(std::log1p(std::exp(x)));
        default:
            ADD_FAILURE() << "no reference for function " << static_cast<int>(function.kind);
            return 0;
    }
}

inline void reference_softmax(std::span<double> row) {
    const double largest = *std::ranges::max_element(row);
    double total = 0;
    for (double& element : row) {
        element = std::exp(element - largest);
        total += element;
    }
    for (double& element : row) {
        element /= total;
    }
}

using onnx_run::is_within;

/// Checks that `kernel` comes within `tolerance * (1 + |expected|)`, and gives the same bits on any number of threads.
inline void expect_result(const std::vector<double>& expected, double tolerance,
                          FunctionRef<std::vector<float>(ThreadPool&)> kernel) {
    // The last has more threads than most machines have cores, so they must not spin.
    static std::array pools{ThreadPool(1), ThreadPool(2), ThreadPool(5),
                            ThreadPool(64, 1, std::chrono::microseconds(0))};
    const std::vector<float> actual = kernel(pools[0]);
    ASSERT_EQ(actual.size(), expected.size());
    for (size_t index = 0; index < actual.size(); ++index) {
        ASSERT_TRUE(is_within(actual[index], expected[index], tolerance * (1 + std::abs(expected[index]))))
            << "element " << index << " is " << actual[index] << ", not " << expected[index];
    }
    const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
    for (ThreadPool& pool : std::span(pools).subspan(1)) {
        EXPECT_TRUE(std::ranges::equal(kernel(pool), actual, {}, bits, bits))
            << "the result changes on " << pool.thread_count() << " threads";
    }
}

}  // namespace sardonyx::cpu
