#include "providers/cuda/device_limits.h"

#include "kernels/cuda/status.h"

namespace sardonyx::cuda {
namespace {

/// The operations of one multiprocessor in a cycle.
struct Widths {
    double float32;
    double tensor_float16;  ///< Tensor cores do twice as many of int8, and half as many of TF32.
};

Widths widths_of(int compute_capability) {
    if (compute_capability == 80) {
        return {128, 2048};
    }
    switch (compute_capability / 10) {
        case 9:
            return {256, 4096};
        case 10:
        case 11:
            return {256, 8192};
        default:
            return {256, 1024};  // GeForce cards reach half of that when they sum in float32.
    }
}

}  // namespace

DeviceLimits limits_of(const DeviceTraits& device, bool use_tf32) {
    const auto hertz = [&](cudaDeviceAttr clock) { return 1e3 * device_attribute(device.index, clock); };
    const double bus_bytes = device_attribute(device.index, cudaDevAttrGlobalMemoryBusWidth) / 8.0;
    const double cycles = hertz(cudaDevAttrClockRate) * device.multiprocessors;
    const Widths widths = widths_of(device.compute_capability);
    return {.bytes = 2 * hertz(cudaDevAttrMemoryClockRate) * bus_bytes,  // On both edges of the clock.
            .float32_operations = cycles * (use_tf32 ? widths.tensor_float16 / 2 : widths.float32),
            .float16_operations = cycles * widths.tensor_float16,
            .int8_operations = cycles * widths.tensor_float16 * 2};
}

}  // namespace sardonyx::cuda
