#pragma once

#include <map>
#include <span>

#include "core/memory/flat_map.h"
#include "runtime/planning/sized_plan.h"

namespace sardonyx {

/// Follows instructions for the inputs of one run, and lays down the steps and buffers that compute them. Their sizes
/// are symbols, so whatever it or a shape function decides leaves a guard: see `Dim`.
class Planner {
public:
    /// `device` is null for a plan on the host.
    explicit Planner(ThreadPool& pool, DeviceContext* device = nullptr) : pool_(pool) { plan_->device = device; }

    /// The inputs come first, in order. With `by_value`, the plan knows the elements too.
    void add_input(const Edge& edge, const Tensor& example, bool by_value);

    /// Gives an edge a value. The graph's own constants need none.
    void add_constant(const Edge& edge, const Tensor& tensor);

    /// Adds the steps of an instruction, or evaluates it if it belongs to plan time. An error names the node.
    void add(const Instruction& instruction);

    /// Adds steps even for an instruction that belongs to plan time, given the result of its shape function.
    void add_steps(const Instruction& instruction, const Inference& call);

    /// Each output ends up row-major in memory of its own. The result has the sizes of the examples.
    std::unique_ptr<SizedPlan> finish(std::span<const Edge* const> outputs, ExecutionMode mode) &&;

private:
    struct Placement {
        View view;
        size_t buffer = kNowhere;
    };

    struct Slot {
        Facts facts;
        Placement placement;
        size_t constant = kNowhere;
        size_t unplanned_uses = 0;
        std::optional<Tensor> resident;  ///< A constant's copy on the device.
    };

    Slot& new_slot(const Edge& edge);
    Slot& slot_of(const Edge& edge);
    std::vector<const Facts*> planned_facts(const Node& node);
    void define(const Edge& edge, const Placement& placement);
    void define_elements(const Edge& edge, const Shape& shape, const Dims& elements);
    size_t constant_of(const Edge& edge);

    void evaluate_now(const Instruction& instruction, const Inference& call);
    void add_views(const Node& node, const Inference& call, const Operator& op);
    void add_kernel(const Instruction& instruction, const Inference& call);
    const Kernel& choose_kernel(const Instruction& instruction);
    void add_output(const Edge& edge);

    Placement placement_of(const Edge& edge, const Access& access = kAnyStrides);
    Placement conform(const Access& access, const Edge& edge);
    Placement copied(const Placement& source, const Layout& layout, const Edge& edge);
    bool can_overwrite(const Placement& input, const View& output);
    void note_extension(const Edge& edge, const Placement& input, const Placement& output);

    Operand operand_of(const Placement& placement, const Edge* edge = nullptr);
    size_t add_buffer(Buffer::Kind kind, const Dim& size, size_t index = 0);
    Routine prepare(const Step& step);
    void add_step(Step step, Routine routine);

    ThreadPool& pool_;
    std::shared_ptr<Plan> plan_ = std::make_shared<Plan>();
    std::vector<Routine> routines_;
    std::string_view provider_ = "cpu";  // Of the latest instruction, which the copies that it needs count towards.
    FlatMap<const Edge*, std::unique_ptr<Slot>> slots_;
    std::vector<size_t> pending_reads_;  // For each buffer, by nodes that have not been planned yet.
    std::map<std::vector<int64_t>, size_t> first_with_layout_;
    std::vector<Geometry> geometries_;
};

}  // namespace sardonyx
