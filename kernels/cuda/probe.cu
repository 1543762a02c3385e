#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/probe.h"

namespace sardonyx::cuda {
namespace {

struct Probe {
    static constexpr int kThreads = 32;

    SARDONYX_DEVICE void operator()(const Addresses& /*at*/) const {}
};

}  // namespace

const void* probe_kernel() {
    return function_address<run_kernel<Probe>, Probe::kThreads>();
}

}  // namespace sardonyx::cuda
