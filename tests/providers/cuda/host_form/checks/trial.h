#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/packs.cuh"
#include "tests/providers/cuda/host_form/threads.h"

// The trials are fixed kernels that an H100 has computed correctly, with only the primitives' names put in. They
// vouch for the host form, so they must not be changed to suit it.

namespace sardonyx::cuda {

template <typename Kernel>
void run_on_host(const Kernel& kernel, const Grid& grid) {
    host_form::run_grid(grid, [&] { run_kernel(kernel, Addresses()); });
}

template <typename T>
std::vector<T> random_elements(size_t count, unsigned seed, float scale = 1) {
    std::minstd_rand generator(seed);
    std::uniform_real_distribution<float> uniform(-scale, scale);
    std::vector<T> elements(count);
    std::ranges::generate(elements, [&] { return T(uniform(generator)); });
    return elements;
}

/// In the Euclidean norm. It is infinite if there is a NaN.
template <typename T>
double relative_error(const std::vector<T>& actual, const std::vector<double>& expected) {
    double difference = 0;
    double size = 0;
    for (size_t index = 0; index < expected.size(); ++index) {
        difference += std::pow(static_cast<float>(actual[index]) - expected[index], 2);
        size += std::pow(expected[index], 2);
    }
    return std::isnan(difference) ? INFINITY : std::sqrt(difference / size);
}

}  // namespace sardonyx::cuda
