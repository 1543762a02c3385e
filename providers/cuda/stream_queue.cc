#include "providers/cuda/stream_queue.h"

#include <algorithm>

namespace sardonyx::cuda {
namespace {

constexpr size_t kStaticSharedBytes = 1 << 10;
constexpr size_t kDefaultSharedBytes = 48 << 10;

}  // namespace

OwnedStream create_stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "make a stream");
    return OwnedStream(stream);
}

void allow_shared_memory(const Launch& launch) {
    if (launch.grid.shared_bytes > kDefaultSharedBytes - kStaticSharedBytes) {
        // More than this launch needs, because other threads may be launching the kernel with other sizes.
        const auto limit = static_cast<int>(std::max(launch.grid.shared_bytes, kMaxSharedBytes - kStaticSharedBytes));
        check(cudaFuncSetAttribute(launch.function, cudaFuncAttributeMaxDynamicSharedMemorySize, limit),
              "give a kernel its shared memory");
    }
}

std::array<void*, 2> arguments_of(const Launch& launch) {
    return {const_cast<std::byte*>(launch.kernel.data()), const_cast<Addresses*>(&launch.addresses)};
}

void StreamQueue::launch(const Launch& launch) {
    const auto& [blocks, threads, shared_bytes] = launch.grid;
    allow_shared_memory(launch);
    cudaLaunchAttribute overlap{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{blocks, threads, shared_bytes, stream_, &overlap, overlaps_launches_ ? 1U : 0U};
    std::array arguments = arguments_of(launch);
    check(cudaLaunchKernelExC(&config, launch.function, arguments.data()), "launch a kernel");
}

}  // namespace sardonyx::cuda
