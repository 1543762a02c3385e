#include "providers/cuda/staging.h"

#include <algorithm>
#include <array>

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "core/threading/run_control.h"

namespace sardonyx::cuda {
namespace {

constexpr std::size_t kBlockSize = 1 << 20;
constexpr std::size_t kMaxBlocks = 32;
constexpr std::size_t kCapacity = kMaxBlocks * kBlockSize;

/// A smaller copy takes about as long as asking CUDA, under its lock, whether the memory is pinned.
constexpr std::size_t kLeastDirectSize = 32 << 10;

/// A smaller copy is over by the time that other threads have woken.
constexpr std::size_t kLeastSharedSize = 2 << 20;

/// The blocks that the threads fill together, while the device takes those before.
constexpr std::size_t kBlocksPerRound = 4;
constexpr std::size_t kSlicesPerBlock = 4;
constexpr std::size_t kBytesPerCycle = 4;

bool is_pinned(const std::byte* address) {
    cudaPointerAttributes attributes{};
    const cudaError_t status = cudaPointerGetAttributes(&attributes, address);
    dismiss(status);
    return status == cudaSuccess && attributes.type == cudaMemoryTypeHost;
}

}  // namespace

PinnedMemory allocate_pinned(std::size_t size) {
    const RelaxedCaptureScope relaxed;
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, size, cudaHostAllocMapped), "allocate pinned memory");
    return PinnedMemory(memory);
}

void Staging::upload(std::span<const std::byte> host, std::byte* device) {
    if (copy_directly(device, host.data(), host.size(), cudaMemcpyHostToDevice)) {
        return;
    }
    const std::size_t round_length = pool_ != nullptr && pool_->thread_count() > 1 ? kBlocksPerRound : 1;
    while (!host.empty()) {
        std::array<HostCopy, kBlocksPerRound> round{};
        std::size_t count = 0;
        // A round ends with the memory, because `take` then starts again on pieces that it assumes have been sent.
        do {
            const std::span<std::byte> piece = take(host.size());
            round[count++] = {host.first(piece.size()), piece.data()};
            host = host.subspan(piece.size());
        } while (count < round_length && !host.empty() && used_ < kCapacity);

        const std::span<const HostCopy> pieces(round.data(), count);
        copy_on_host(pieces);
        for (const auto& [source, staged] : pieces) {
            check(cudaMemcpyAsync(device, staged, source.size(), cudaMemcpyHostToDevice, stream_),
                  "copy to the device");
            device += source.size();
        }
    }
}

void Staging::download(const std::byte* device, std::span<std::byte> host) {
    if (copy_directly(host.data(), device, host.size(), cudaMemcpyDeviceToHost)) {
        return;
    }
    for (std::size_t done = 0; done < host.size();) {
        const std::span<std::byte> piece = take(host.size() - done);
        check(cudaMemcpyAsync(piece.data(), device + done, piece.size(), cudaMemcpyDeviceToHost, stream_),
              "copy from the device");
        deliveries_.push_back({piece, host.data() + done});
        done += piece.size();
    }
}

void Staging::drain() {
    const RelaxedCaptureScope relaxed;
    const cudaError_t status = cudaStreamSynchronize(stream_);
    if (status == cudaSuccess) {
        copy_on_host(deliveries_);
    }
    deliveries_.clear();
    used_ = 0;
    check(status, "finish its work");
}

bool Staging::copy_directly(void* to, const void* from, std::size_t size, cudaMemcpyKind kind) {
    const auto* const host = static_cast<const std::byte*>(kind == cudaMemcpyHostToDevice ? from : to);
    if (size < kLeastDirectSize || !is_pinned(host) || !is_pinned(host + size - 1)) {
        return false;
    }
    const cudaError_t status = cudaMemcpyAsync(to, from, size, kind, stream_);
    if (status == cudaErrorInvalidValue) {
        // The two ends were pinned apart.
        dismiss(status);
        return false;
    }
    check(status, "copy pinned memory");
    return true;
}

void Staging::copy_on_host(std::span<const HostCopy> copies) {
    std::size_t total = 0;
    for (const HostCopy& copy : copies) {
        total += copy.source.size();
    }
    if (pool_ == nullptr || total < kLeastSharedSize) {
        for (const auto& [source, destination] : copies) {
            std::ranges::copy(source, destination);
        }
        return;
    }
    // A run that stopped in here would leave its deliveries to the stream's next one.
    const RunControl::Scope unstoppable(nullptr);
    constexpr std::size_t kSliceSize = kBlockSize / kSlicesPerBlock;
    const auto slices = static_cast<std::int64_t>(copies.size() * kSlicesPerBlock);
    pool_->parallel_for(slices, kSliceSize / kBytesPerCycle, [&](WorkRange range) {
        for (std::int64_t slice = range.begin; slice < range.end; ++slice) {
            const auto& [source, destination] = copies[slice / kSlicesPerBlock];
            const std::size_t start = std::min(slice % kSlicesPerBlock * kSliceSize, source.size());
            std::copy_n(source.data() + start, std::min(kSliceSize, source.size() - start), destination + start);
        }
    });
}

std::span<std::byte> Staging::take(std::size_t size) {
    if (used_ == kCapacity) {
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
