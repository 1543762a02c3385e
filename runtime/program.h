#pragma once

#include <span>
#include <vector>

#include "core/recycler.h"
#include "providers/provider.h"
#include "runtime/segments.h"

namespace sardonyx {

/// A graph that is bound to kernels. It never changes, and no longer refers to the model's file.
class Program {
public:
    /// The packer's store must outlive the program.
    Program(Graph graph, const Provider& provider, WeightPacker& packer);

    /// The inputs must be as the graph's facts describe them. A result may share memory with an input, a constant or
    /// another result. Any number of threads may call this at once.
    std::vector<Value> run(std::span<const Value> inputs, const ExecutionContext& context) const;

    [[nodiscard]] const std::deque<Segment>& segments() const { return divided_.segments; }

private:
    /// The state of one run.
    struct Frame {
        Executor executor;
        std::vector<Value> values;
        std::vector<const void*> addresses;
        std::vector<Tensor> produced;
        PlanKey key;

        void clear() {
            values.clear();
            produced.clear();
        }
    };

    static void run_planned(const Segment& segment, Frame& frame, const ExecutionContext& context);
    static std::shared_ptr<const Plan> plan_for(const Segment& segment, Frame& frame, ThreadPool& pool);

    Graph graph_;
    SegmentedGraph divided_;
    mutable Recycler<Frame> frames_;
};

}  // namespace sardonyx
