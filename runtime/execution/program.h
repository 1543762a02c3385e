#pragma once

#include <span>
#include <vector>

#include "core/memory/recycler.h"
#include "runtime/execution/executor.h"
#include "runtime/placement/binder.h"
#include "runtime/planning/segments.h"

namespace sardonyx {

/// Where the caller wants a result.
struct Destination {
    Device device;
    std::optional<Tensor> tensor;  ///< Memory on that device which it may be computed in, if it fits.
    bool is_input_too = false;     ///< Then only a result that extends that input may be computed in it.
};

/// A graph that is bound to kernels. It never changes, and any number of threads may run it at once.
class Program {
public:
    /// The binder's providers must outlive the program.
    Program(Graph graph, Binder& binder);

    /// The inputs must be as the graph's facts describe them. A result may share memory with an input, a constant or
    /// another result, and lies on the host.
    std::vector<Value> run(std::span<const Value> inputs, const ExecutionContext& context) const {
        return run(whole_, inputs, {}, context);
    }

    /// Computes only the outputs with these indices. Each goes to its destination, if there are any.
    std::vector<Value> run(std::span<const Value> inputs, const std::vector<size_t>& outputs,
                           std::span<const Destination> destinations, const ExecutionContext& context) const;

    [[nodiscard]] const Graph& graph() const { return graph_; }
    [[nodiscard]] const std::deque<Segment>& segments() const { return whole_.segments; }

private:
    /// The state of one run.
    struct Frame {
        Executor executor;
        std::vector<Value> values;
        std::vector<Tensor> consumed;
        std::vector<Tensor> produced;
        PlanKey key;

        void clear() {
            values.clear();
            consumed.clear();
            produced.clear();
        }
    };

    std::vector<Value> run(const SegmentedGraph& selection, std::span<const Value> inputs,
                           std::span<const Destination> destinations, const ExecutionContext& context) const;
    static void run_planned(const Segment& segment, std::span<const Destination> destinations, Frame& frame,
                            const ExecutionContext& context);
    static void execute(const SizedPlan& plan, const Segment& segment, std::span<const Destination> destinations,
                        Frame& frame, const ExecutionContext& context);

    Graph graph_;
    std::vector<Instruction> instructions_;
    SegmentedGraph whole_;
    mutable RecentCache<std::vector<size_t>, const SegmentedGraph> selections_;
    mutable Recycler<Frame> frames_;
};

}  // namespace sardonyx
