#include "providers/cuda/recording.h"

#include <algorithm>
#include <array>
#include <utility>

namespace sardonyx::cuda {
namespace {

/// A graph of one command saves no call.
constexpr size_t kLeastPiece = 2;

/// Enough for the calls that read a model's inputs and write its outputs.
size_t most_left_out(size_t commands) {
    return 2 + commands / 16;
}

/// Numbers the commands, and lets `decide` pass each one on or not.
class SelectingQueue final : public Queue {
public:
    using Decide = FunctionRef<void(size_t index, FunctionRef<void()> pass_on)>;

    SelectingQueue(Queue& target, Decide decide) : target_(target), decide_(decide) {}

    void launch(const Launch& launch) override {
        decide_(next_++, [&] { target_.launch(launch); });
    }
    void call(std::span<const std::uint64_t> identity, FunctionRef<void(CUstream_st*)> enqueue) override {
        decide_(next_++, [&] { target_.call(identity, enqueue); });
    }
    CudnnHandle& cudnn() override { return target_.cudnn(); }

private:
    Queue& target_;
    Decide decide_;
    size_t next_ = 0;
};

/// Null unless the stream's next command would follow exactly one node.
CUgraphNode last_captured_node(const KernelNodeCalls& calls, cudaStream_t stream) {
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUgraphNode* nodes = nullptr;
    const CUgraphEdgeData* edges = nullptr;
    size_t count = 0;
    const CUresult result = calls.get_capture_info(stream, &status, nullptr, nullptr, &nodes, &edges, &count);
    return result == CUDA_SUCCESS && status == CU_STREAM_CAPTURE_STATUS_ACTIVE && count == 1 ? nodes[0] : nullptr;
}

Owned<cudaGraph_t, cudaGraphDestroy> capture_graph(cudaStream_t stream, FunctionRef<void()> enqueue) {
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "begin a capture");
    cudaGraph_t captured = nullptr;
    try {
        enqueue();
    } catch (...) {
        dismiss(cudaStreamEndCapture(stream, &captured));
        const Owned<cudaGraph_t, cudaGraphDestroy> unfinished(captured);
        throw;
    }
    check(cudaStreamEndCapture(stream, &captured), "end a capture");
    return Owned<cudaGraph_t, cudaGraphDestroy>(captured);
}

}  // namespace

Recording::Recording(CommandList commands, KernelNodeCalls& calls)
    : commands_(std::move(commands)),
      calls_(calls),
      has_changed_(commands_.size()),
      is_left_out_(commands_.size()),
      nodes_(commands_.size()) {}

bool Recording::resembles(const CommandList& commands) const {
    if (!commands_.has_same_outline(commands)) {
        return false;
    }
    size_t left_out = 0;
    for (size_t index = 0; index < size() && left_out <= most_left_out(size()); ++index) {
        left_out += is_left_out_[index] || (!can_patch(index) && commands_.differs_at(index, commands)) ? 1 : 0;
    }
    return left_out <= most_left_out(size());
}

bool Recording::become(CommandList& commands) {
    std::swap(commands_, commands);
    // Until the last patch is in, the graphs match neither list.
    std::vector<Piece> pieces = std::exchange(pieces_, {});
    bool is_whole = std::exchange(is_captured_, has_failed_);
    bool is_settled = true;
    auto piece = pieces.begin();
    for (size_t index = 0; index < size(); ++index) {
        if (is_left_out_[index] || !commands_.differs_at(index, commands)) {
            continue;
        }
        piece = std::find_if(piece, pieces.end(), [&](const Piece& next) { return index < next.end; });
        if (!can_patch(index)) {
            is_settled = is_settled && has_changed_[index];
            is_left_out_[index] = has_changed_[index];
            has_changed_[index] = true;
            is_whole = false;
        } else if (is_whole && piece != pieces.end() && piece->begin <= index && !patch(*piece, index)) {
            calls_.are_usable = false;
            is_whole = false;
        }
    }
    if (is_whole) {
        pieces_ = std::move(pieces);
        is_captured_ = true;
    }
    return is_settled;
}

bool Recording::patch(const Piece& piece, size_t index) const {
    CUDA_KERNEL_NODE_PARAMS_v2 parameters{};
    if (nodes_[index] == nullptr || calls_.get_parameters(nodes_[index], &parameters) != CUDA_SUCCESS) {
        return false;
    }
    const Launch launch = commands_.launch_at(index);
    allow_shared_memory(launch);
    std::array arguments = arguments_of(launch);
    parameters.gridDimX = launch.grid.blocks.x;
    parameters.gridDimY = launch.grid.blocks.y;
    parameters.gridDimZ = launch.grid.blocks.z;
    parameters.blockDimX = launch.grid.threads.x;
    parameters.blockDimY = launch.grid.threads.y;
    parameters.blockDimZ = launch.grid.threads.z;
    parameters.sharedMemBytes = static_cast<unsigned>(launch.grid.shared_bytes);
    parameters.kernelParams = arguments.data();
    parameters.extra = nullptr;
    return calls_.set_parameters(piece.executable.get(), nodes_[index], &parameters) == CUDA_SUCCESS;
}

void Recording::capture(Enqueue enqueue, StreamQueue capturing) {
    is_captured_ = true;
    has_failed_ = true;
    std::vector<Piece> pieces;
    for (size_t begin = 0, end = 0; begin < size(); begin = ++end) {
        while (end < size() && !is_left_out_[end]) {
            ++end;
        }
        if (end - begin >= kLeastPiece) {
            pieces.push_back(capture_piece(begin, end, enqueue, capturing));
        }
    }
    pieces_ = std::move(pieces);
    has_failed_ = false;
}

Recording::Piece Recording::capture_piece(size_t begin, size_t end, Enqueue enqueue, StreamQueue& capturing) {
    const auto within_piece = [&](size_t index, FunctionRef<void()> pass_on) {
        if (begin <= index && index < end) {
            pass_on();
            nodes_[index] = can_patch(index) ? last_captured_node(calls_, capturing.stream()) : nullptr;
        }
    };
    SelectingQueue selected(capturing, within_piece);
    Piece piece{begin, end, capture_graph(capturing.stream(), [&] { enqueue(selected); })};
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, piece.graph.get(), 0), "prepare a graph");
    piece.executable.reset(executable);
    return piece;
}

void Recording::replay(Enqueue enqueue, StreamQueue queue) const {
    const auto launch = [&](const Piece& piece) {
        check(cudaGraphLaunch(piece.executable.get(), queue.stream()), "replay a graph");
    };
    if (pieces_.size() == 1 && pieces_.front().end - pieces_.front().begin == size()) {
        launch(pieces_.front());
        return;
    }
    auto piece = pieces_.begin();
    const auto between_pieces = [&](size_t index, FunctionRef<void()> pass_on) {
        if (piece == pieces_.end() || index < piece->begin) {
            pass_on();
        } else if (index + 1 == piece->end) {
            launch(*piece++);
        }
    };
    SelectingQueue selected(queue, between_pieces);
    enqueue(selected);
}

}  // namespace sardonyx::cuda
