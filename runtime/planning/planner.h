#pragma once

#include <span>
#include <unordered_map>

#include "runtime/placement/instruction.h"
#include "runtime/planning/plan_writer.h"
#include "sardonyx/session_options.h"

namespace sardonyx {

/// Follows instructions with concrete shapes, and lays down the steps and buffers that compute them.
///
/// Once its writer is rewound, it can follow some of them again with other shapes. `PlanDraft` does that.
class Planner {
public:
    /// `device` is null for a plan on the host.
    explicit Planner(ThreadPool& pool, DeviceContext* device = nullptr) : pool_(pool), device_(device) {}

    /// The plan's input will have this tensor's type and shape and, with `by_value`, its elements too.
    void add_input(size_t index, const Edge& edge, const Tensor& example, bool by_value);

    /// Gives an edge a value. The graph's own constants need none.
    void add_constant(const Edge& edge, const Tensor& tensor);

    /// Adds the steps of an instruction, or evaluates it if it belongs to plan time. An error names the node.
    void add(const Instruction& instruction);

    /// Adds steps even for an instruction that belongs to plan time, given the result of its shape function.
    void add_steps(const Instruction& instruction, const Inference& call);

    /// An output ends up row-major in memory of its own.
    void set_output(size_t index, const Edge& edge);

    /// Schedules the steps and lays down the memory pattern.
    void complete(ExecutionMode mode);

    Plan finish(std::span<const Edge* const> outputs) &&;

    void reserve(size_t instructions) { slots_.reserve(2 * instructions); }

    [[nodiscard]] PlanWriter& writer() { return writer_; }
    [[nodiscard]] const PlanWriter& writer() const { return writer_; }

    /// Calls `visit` with each edge that following an instruction again has changed, since this was last called.
    void take_changes(FunctionRef<void(const Edge&)> visit);

    /// Lays down the memory pattern again if a buffer has outgrown its place.
    void make_room();

private:
    struct Placement {
        Geometry geometry;
        Location location;
    };

    struct Slot {
        Facts facts;
        Placement placement;
        std::optional<Tensor> resident;  ///< A constant's copy on the device.
    };

    Slot& slot_of(const Edge& edge);
    std::vector<const Facts*> planned_facts(const Node& node);
    void define(const Edge& edge, const Placement& placement);

    void evaluate_now(const Instruction& instruction);
    void add_views(const Node& node, const Inference& call);
    void add_kernel(const Instruction& instruction, const Inference& call);
    const Kernel& fall_back(const Instruction& instruction);

    Placement placement_of(const Edge& edge, const Access& access = kAnyStrides);
    Placement conform(const Access& access, const Edge& edge);
    Placement copied(const Placement& source, const Layout& layout, const Edge& edge);
    bool can_overwrite(const std::vector<Placement>& inputs, size_t index, const Geometry& output);
    void note_extension(const Edge& edge, const Placement& input, const Placement& output);
    size_t& pending_reads(size_t buffer);
    [[nodiscard]] Buffer& buffer_at(const Location& location) { return writer_.plan().buffers[location.buffer]; }

    ThreadPool& pool_;
    DeviceContext* device_;
    std::string_view provider_ = "cpu";  // Of the latest instruction, which the copies that it needs count towards.
    PlanWriter writer_;
    std::unordered_map<const Edge*, Slot> slots_;
    std::vector<size_t> pending_reads_;  // For each buffer, by nodes that have not been planned yet.
    std::vector<const Edge*> changes_;
};

}  // namespace sardonyx
