#pragma once

#include "runtime/planning/plan.h"

namespace sardonyx {

/// Appends buffers and steps to a plan or, once rewound, writes over those that it has with ones of other sizes.
class PlanWriter {
public:
    struct Position {
        size_t step = 0;
        size_t buffer = 0;
    };

    [[nodiscard]] Plan& plan() { return plan_; }
    [[nodiscard]] const Plan& plan() const { return plan_; }

    [[nodiscard]] Position position() const { return next_; }
    [[nodiscard]] bool is_rewriting() const { return is_rewriting_; }

    /// From here on, what is added must have the same operands as what it replaces, or an error is thrown.
    void rewind(Position position);

    /// Throws unless as much has been written over as was first written up to `end`.
    void require_at(Position end);

    /// Throws if rewriting has met something that the plan did not have the first time.
    void require_unchanged(bool is_unchanged) const;

    Location add_input(size_t index, size_t size);
    Location add_constant(const Tensor& tensor);
    Location add_temporary(size_t size);
    void add_step(Step step);

private:
    Location add_buffer(const Buffer& buffer);
    void skip_constants(size_t end);

    Plan plan_;
    Position next_;
    bool is_rewriting_ = false;
};

}  // namespace sardonyx
