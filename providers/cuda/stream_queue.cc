#include "providers/cuda/stream_queue.h"

#include <algorithm>

#include "kernels/cuda/status.h"

namespace sardonyx::cuda {
namespace {

constexpr size_t kStaticSharedBytes = 1 << 10;
constexpr size_t kDefaultSharedBytes = 48 << 10;

}  // namespace

void StreamQueue::launch(const Launch& launch) {
    const auto& [blocks, threads, shared_bytes] = launch.grid;
    if (shared_bytes > kDefaultSharedBytes - kStaticSharedBytes) {
        // More than this launch needs, because other threads may be launching the kernel with other sizes.
        const auto limit = static_cast<int>(std::max(shared_bytes, kMaxSharedBytes - kStaticSharedBytes));
        check(cudaFuncSetAttribute(launch.function, cudaFuncAttributeMaxDynamicSharedMemorySize, limit),
              "give a kernel its shared memory");
    }
    cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{blocks, threads, shared_bytes, stream_, &overlap, overlaps_launches_ ? 1U : 0U};
    std::array<void*, 2> arguments{const_cast<std::byte*>(launch.kernel.data()),
                                   const_cast<Addresses*>(&launch.addresses)};
    check(cudaLaunchKernelExC(&config, launch.function, arguments.data()), "launch a kernel");
}

}  // namespace sardonyx::cuda
