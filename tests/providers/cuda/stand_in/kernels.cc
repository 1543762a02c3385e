// Launches. A kernel is known by the name under which its device code was registered.

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kernels/cuda/device/attention.h"
#include "kernels/cuda/device/block_weights.h"
#include "kernels/cuda/device/elementwise.h"
#include "kernels/cuda/device/movement.h"
#include "kernels/cuda/device/reductions.h"
#include "kernels/cuda/device/resize.h"
#include "kernels/cuda/device/tiled_attention.h"
#include "kernels/cuda/device/token_positions.h"
#include "kernels/cuda/device/windows.h"
#include "tests/providers/cuda/stand_in/stand_in.h"

namespace sardonyx::cuda {
namespace {

struct TeamOfOne {
    static constexpr bool kHasTensorCores = false;

    std::byte* memory;

    [[nodiscard]] int rank() const { return 0; }
    [[nodiscard]] int size() const { return 1; }
    [[nodiscard]] std::byte* shared() const { return memory; }
    void synchronize() const {}

    template <typename Value, typename Combine>
    [[nodiscard]] Value reduce(Value value, const Combine& /*combine*/) const {
        return value;
    }
};

/// Copies the arguments, as a launch does. Nothing if the grid does not cover the tasks.
template <typename Work>
std::function<void()> host_form(void** arguments, int64_t teams, size_t shared_bytes) {
    const Work& given = *static_cast<const Work*>(arguments[0]);
    if (teams < given.tasks) {
        return nullptr;
    }
    if constexpr (std::is_same_v<Work, DirectConvolution>) {
        stand_in_gpu.direct_convolutions += given.input_step == 0 ? 1 : 0;
    }
    return [work = given, at = *static_cast<const Addresses*>(arguments[1]), shared_bytes] {
        std::vector<Quad> shared(ceil_divide(shared_bytes, sizeof(Quad)));
        // Going backwards shows up a task that counts on an earlier one.
        for (int64_t task = stand_in_gpu.computes != 0 ? work.tasks : 0; task-- > 0;) {
            if constexpr (requires { work.team; }) {
                std::ranges::fill(shared, splat(NAN));
                work(at, task, TeamOfOne{reinterpret_cast<std::byte*>(shared.data())});
            } else {
                work(at, task);
            }
        }
    };
}

std::string demangled(const char* name) {
    const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
    return text.get();
}

using HostForm = std::function<void()> (*)(void**, int64_t, size_t);

template <typename... Works>
HostForm find_among(const std::string& kernel) {
    HostForm found = nullptr;
    ((found = kernel.find("<" + demangled(typeid(Works).name())) != std::string::npos ? host_form<Works> : found), ...);
    return found;
}

HostForm find_host_form(const std::string& kernel) {
    return find_among<AttentionMerge, AxisInterpolation, CacheUpdate, DirectConvolution, ExtremeSearch<float>,
                      ExtremeSearch<int64_t>, FloatMap, Fold<float>, Fold<int64_t>, IndexedCopy, NearestResize,
                      PaddedCopy, PairRotation, PartialAttention, Progression<double>, Progression<int64_t>,
                      QuantizedVectorProduct, RowNormalization, RowSoftmax, RunningFold<float>, RunningFold<int64_t>,
                      ScalarMap<double>, ScalarMap<int64_t>, StridedCopy, TiledAttention<ElementType::kBFloat16>,
                      TiledAttention<ElementType::kFloat16>, TiledAttention<ElementType::kFloat32>, TriangleCopy,
                      WeightDecoding, WindowPooling>(kernel);
}

struct RegisteredKernel {
    HostForm host_form = nullptr;
    size_t shared_limit = 48 << 10;
};

std::map<const void*, RegisteredKernel> kernels;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

/// The code that nvcc generates calls this for each kernel when its library loads, with further arguments.
void __cudaRegisterFunction(void** /*module*/, const char* address, char* /*device_function*/, const char* name) {
    kernels[address] = {find_host_form(demangled(name))};
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute name, int value) {
    if (name != cudaFuncAttributeMaxDynamicSharedMemorySize || value > stand_in::kSharedMemoryLimit) {
        return cudaErrorInvalidValue;
    }
    kernels[kernel].shared_limit = value;
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void* address, dim3 grid, dim3 block, void** arguments, size_t shared_bytes,
                             cudaStream_t stream) {
    const RegisteredKernel& kernel = kernels[address];
    if (kernel.host_form == nullptr) {
        return cudaErrorInvalidDeviceFunction;
    }
    const unsigned threads = block.x * block.y;
    std::function<void()> work = kernel.host_form(arguments, int64_t{grid.x} * block.y, shared_bytes);
    if (!work || grid.x == 0 || threads % kWarpSize != 0 || threads > kMaxTeamSize ||
        shared_bytes > kernel.shared_limit) {
        return cudaErrorInvalidConfiguration;
    }
    ++stand_in_gpu.launches;
    return stand_in::enqueue(stream, std::move(work));
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::cuda
