#pragma once

#include <vector>

#include "providers/cuda/command_list.h"
#include "providers/cuda/driver.h"
#include "providers/cuda/stream_queue.h"

namespace sardonyx::cuda {

/// Puts the same work on whichever queue it is given.
using Enqueue = FunctionRef<void(Queue&)>;

/// A list of commands as CUDA graphs, which follow small changes to it.
///
/// A launch that changes is patched in its graph. A library's call cannot be, so one that has changed twice is left out
/// from then on. That is how a caller who keeps each output still gets a graph:
///
///     commands   conv  kernel  product  kernel  kernel | product into a new output
///     queued as  [----------- one graph -------------] | a plain call
class Recording {
public:
    /// `calls` must outlive it.
    Recording(CommandList commands, KernelNodeCalls& calls);

    [[nodiscard]] size_t size() const { return commands_.size(); }
    [[nodiscard]] bool is_captured() const { return is_captured_; }

    /// Whether it can become `commands`, with few of them left out.
    [[nodiscard]] bool resembles(const CommandList& commands) const;

    /// Takes commands that it resembles, and gives its old ones back. It may then need to be captured again, but
    /// if this returns false it is too early to tell what to leave out.
    bool become(CommandList& commands);

    /// `enqueue` must give the commands. If this throws, they are all queued plainly from then on.
    void capture(Enqueue enqueue, StreamQueue capturing);

    void replay(Enqueue enqueue, StreamQueue queue) const;

private:
    struct Piece {
        size_t begin;
        size_t end;
        Owned<cudaGraph_t, cudaGraphDestroy> graph;  // Its nodes are the names of the executable's.
        Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable;
    };

    [[nodiscard]] bool can_patch(size_t index) const { return calls_.are_usable && commands_.is_launch(index); }
    [[nodiscard]] bool patch(const Piece& piece, size_t index) const;
    [[nodiscard]] Piece capture_piece(size_t begin, size_t end, Enqueue enqueue, StreamQueue& capturing);

    CommandList commands_;
    KernelNodeCalls& calls_;
    bool is_captured_ = false;
    bool has_failed_ = false;
    std::vector<Piece> pieces_;

    // For each command.
    std::vector<bool> has_changed_;
    std::vector<bool> is_left_out_;
    std::vector<CUgraphNode> nodes_;
};

}  // namespace sardonyx::cuda
