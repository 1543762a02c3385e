#pragma once

#include <span>
#include <vector>

#include "runtime/planning/call.h"
#include "runtime/planning/plan.h"

namespace sardonyx {

/// A plan's step with numbers for its sizes. The arguments must outlive it.
class SizedStep {
public:
    SizedStep(const Plan& plan, const Step& step, std::span<const int64_t> values)
        : plan_(plan), step_(step), values_(values) {}

    /// `geometries` is working space, which the caller keeps so that this need not allocate it.
    [[nodiscard]] Routine prepare(int threads, std::vector<Geometry>& geometries);

    /// Whether the instruction's own kernel takes these sizes.
    [[nodiscard]] bool is_accepted();

    [[nodiscard]] Work work();

    /// Without the work, which is slow to estimate.
    [[nodiscard]] Call call() const;

private:
    const Inference& inference();

    const Plan& plan_;
    const Step& step_;
    std::span<const int64_t> values_;
    std::vector<Facts> facts_;
    std::vector<const Facts*> inputs_;
    std::optional<Inference> inference_;
};

Shape shape_of(const Plan& plan, const Operand& operand, std::span<const int64_t> values);
Tensor tensor_of(const Constant& constant, std::span<const int64_t> values);

}  // namespace sardonyx
