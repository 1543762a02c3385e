#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "runtime/placement/instruction.h"
#include "runtime/placement/provider_set.h"

namespace sardonyx {

/// Binds the nodes of a session's graphs to their providers' kernels, and moves their constants out of the file.
class Binder {
public:
    /// With `map_weights`, a constant that kernels can read where it lies stays in its mapped file.
    Binder(const ProviderSet& providers, ThreadPool& pool, bool map_weights = false);

    /// Each constant is packed or copied, and leaves no other copy in memory, before the next is touched.
    std::vector<Instruction> bind(Graph& graph);

    /// For a constant that `edge` will carry: a copy on the device whose kernels alone read that edge, if there is one.
    std::optional<Tensor> resident_copy(const Tensor& constant, const Edge& edge);

private:
    /// Whether the host needs a constant's elements after loading, and whether it has its own copy of them.
    enum class Holding : std::uint8_t { kUnneeded, kMapped, kWanted, kStored };

    Instruction bind_node(const Node& node, bool at_plan_time);
    void keep_input(Instruction& instruction, size_t index, Holding& holding);
    void store(Edge& constant, Holding& holding);

    const ProviderSet& providers_;
    std::deque<WeightPacker> packers_;
    bool map_weights_;
};

}  // namespace sardonyx
