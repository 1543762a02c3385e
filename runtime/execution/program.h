#pragma once

#include <algorithm>
#include <optional>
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

    [[nodiscard]] bool fits(ElementType type, std::span<const int64_t> shape) const {
        return tensor && tensor->type() == type && std::ranges::equal(tensor->shape(), shape);
    }
};

/// One for each result, or none for the host. Nothing if the results do not go to the caller.
using Destinations = std::optional<std::span<const Destination>>;

/// A graph that is bound to kernels. It never changes, and any number of threads may run it at once.
class Program {
public:
    /// The binder's providers must outlive the program.
    Program(Graph graph, Binder& binder);

    /// Computes the outputs with these indices. Each goes to its destination or, if there are none, to the host. The
    /// inputs must be as the graph's facts describe them. A result may share memory with an input, a constant or
    /// another result.
    std::vector<Value> run(std::span<const Value> inputs, const std::vector<size_t>& outputs,
                           std::span<const Destination> destinations, const ExecutionContext& context) const;

    /// The same within another program's run. Results stay where they are computed, and may still be queued there.
    std::vector<Value> run_as_body(std::span<const Value> inputs, const ExecutionContext& context,
                                   Destinations destinations = std::nullopt) const {
        return run(whole_, inputs, destinations, context);
    }

    /// Moves an input that will serve many runs to the one memory in which it is read, if there is one.
    [[nodiscard]] Value brought_near(size_t input, const Value& value, const ExecutionContext& context) const;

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

    std::vector<Value> run_to_the_end(const SegmentedGraph& selection, std::span<const Value> inputs,
                                      std::span<const Destination> destinations, ExecutionContext context) const;
    std::vector<Value> run(const SegmentedGraph& selection, std::span<const Value> inputs, Destinations destinations,
                           const ExecutionContext& context) const;
    static void run_planned(const Segment& segment, Destinations destinations, Frame& frame,
                            const ExecutionContext& context);
    static void execute(const SizedPlan& plan, const Segment& segment, Destinations destinations, Frame& frame,
                        const ExecutionContext& context);

    Graph graph_;
    std::vector<Instruction> instructions_;
    SegmentedGraph whole_;
    mutable RecentCache<std::vector<size_t>, const SegmentedGraph> selections_;
    mutable Recycler<Frame> frames_;
};

}  // namespace sardonyx
