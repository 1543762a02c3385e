#pragma once

#include <vector>

#include "kernels/cuda/queue.h"

namespace sardonyx::cuda {

/// Takes note of work, and runs none of it.
class CommandList final : public Queue {
public:
    struct Command {
        const void* function = nullptr;  ///< Null for a library's call.
        Grid grid;
        Addresses addresses;
        size_t first_byte = 0;  ///< Of the kernel's struct, or of the call's identity.
        size_t size = 0;
    };

    explicit CommandList(CudnnHandle& cudnn) : cudnn_(&cudnn) {}

    void launch(const Launch& launch) override;
    void call(std::span<const std::uint64_t> identity, FunctionRef<void(CUstream_st*)> enqueue) override;
    CudnnHandle& cudnn() override { return *cudnn_; }

    void clear();

    [[nodiscard]] size_t size() const { return commands_.size(); }
    [[nodiscard]] bool is_launch(size_t index) const { return commands_[index].function != nullptr; }
    [[nodiscard]] Launch launch_at(size_t index) const;

    /// Whether both launch the same kernels, with calls in the same places.
    [[nodiscard]] bool has_same_outline(const CommandList& other) const;

    /// For lists of the same outline.
    [[nodiscard]] bool differs_at(size_t index, const CommandList& other) const;

private:
    void add(Command command, std::span<const std::byte> bytes);
    [[nodiscard]] std::span<const std::byte> bytes_of(const Command& command) const {
        return std::span(bytes_).subspan(command.first_byte, command.size);
    }

    CudnnHandle* cudnn_;
    std::vector<Command> commands_;
    std::vector<std::byte> bytes_;
};

}  // namespace sardonyx::cuda
