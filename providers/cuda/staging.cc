#include "providers/cuda/staging.h"

#include <algorithm>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"

namespace sardonyx::cuda {
namespace {

constexpr std::size_t kBlockSize = 1 << 20;
constexpr std::size_t kMaxBlocks = 32;

}  // namespace

PinnedMemory allocate_pinned(std::size_t size) {
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, size, cudaHostAllocMapped), "allocate pinned memory");
    return PinnedMemory(memory);
}

void Staging::upload(std::span<const std::byte> host, std::byte* device) {
    for (std::size_t done = 0; done < host.size();) {
        const std::span<std::byte> piece = take(host.size() - done);
        std::ranges::copy(host.subspan(done, piece.size()), piece.begin());
        check(cudaMemcpyAsync(device + done, piece.data(), piece.size(), cudaMemcpyHostToDevice, stream_),
              "copy to the device");
        done += piece.size();
    }
}

void Staging::download(const std::byte* device, std::span<std::byte> host) {
    for (std::size_t done = 0; done < host.size();) {
        const std::span<std::byte> piece = take(host.size() - done);
        check(cudaMemcpyAsync(piece.data(), device + done, piece.size(), cudaMemcpyDeviceToHost, stream_),
              "copy from the device");
        deliveries_.push_back({piece, host.data() + done});
        done += piece.size();
    }
}

void Staging::drain() {
    const cudaError_t status = cudaStreamSynchronize(stream_);
    if (status == cudaSuccess) {
        for (const Delivery& delivery : deliveries_) {
            std::ranges::copy(delivery.staged, delivery.destination);
        }
    }
    deliveries_.clear();
    used_ = 0;
    check(status, "finish its work");
}

std::span<std::byte> Staging::take(std::size_t size) {
    if (used_ == kMaxBlocks * kBlockSize) {
        drain();
    }
    if (used_ == blocks_.size() * kBlockSize) {
        blocks_.push_back(allocate_pinned(kBlockSize));
    }
    const std::size_t offset = used_ % kBlockSize;
    const std::span piece(static_cast<std::byte*>(blocks_[used_ / kBlockSize].get()) + offset,
                          std::min(size, kBlockSize - offset));
    used_ += round_up(piece.size(), kAlignment);
    return piece;
}

}  // namespace sardonyx::cuda
