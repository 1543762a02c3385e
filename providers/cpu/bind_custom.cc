#include "providers/cpu/bind_custom.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/string_elements.h"
#include "graph/ops/custom.h"

namespace sardonyx::cpu {
namespace {

/// A node and the user's kernel for it, which is destroyed before the operator that made it.
class BoundNode {
public:
    explicit BoundNode(const Node& node) : definition_(CustomDefinition::of(node).shared_from_this()), shown_(node) {
        call_custom_code([&] { kernel_ = definition_->implementation().create_kernel(shown_); });
        require(kernel_ != nullptr, "the operator gives no kernel");
    }

    void compute(CustomCall& call) const {
        call_custom_code([&] { kernel_(call); });
    }

private:
    std::shared_ptr<const CustomDefinition> definition_;
    NodeForOperator shown_;
    CustomKernel kernel_;
};

class CallOnPool : public CustomCall {
public:
    explicit CallOnPool(ThreadPool& pool) : pool_(pool) {}

    void parallel_for(int64_t count, int64_t item_cost,
                      const std::function<void(int64_t, int64_t)>& body) const override {
        // The pool multiplies the two, and an item of this cost already deserves a thread of its own.
        const int64_t cost = std::clamp<int64_t>(item_cost, 1, 16 * ThreadPool::kCyclesPerThread);
        require(count >= 0, "a parallel loop cannot have {} items", count);
        if (count > 0) {
            pool_.parallel_for(count, cost, [&](WorkRange range) { body(range.begin, range.end); });
        }
    }

protected:
    ~CallOnPool() = default;

private:
    ThreadPool& pool_;
};

[[noreturn]] void refuse_allocation() {
    fail(ErrorCode::kInvalidArgument, "the operator allocates an output, but does not declare that it does");
}

template <typename Void>
CustomOperand<Void> operand_at(size_t index, const std::vector<Geometry>& geometries,
                               std::span<Void* const> addresses) {
    if (index >= geometries.size() || geometries[index].type == ElementType::kUndefined) {
        return {};
    }
    const Geometry& geometry = geometries[index];
    return {geometry.type, geometry.shape, static_cast<size_t>(geometry.element_count()), addresses[index]};
}

class PlannedCall final : public CallOnPool {
public:
    PlannedCall(const std::vector<Geometry>& inputs, const std::vector<Geometry>& outputs, const Operands& operands)
        : CallOnPool(operands.pool), inputs_(inputs), outputs_(outputs), operands_(operands) {}

    [[nodiscard]] CustomInput input(size_t index) const override {
        return operand_at(index, inputs_, operands_.inputs);
    }

    [[nodiscard]] CustomOutput output(size_t index) const override {
        return operand_at(index, outputs_, operands_.outputs);
    }

    CustomOutput allocate_output(size_t /*index*/, ShapeArgument /*shape*/) override { refuse_allocation(); }

private:
    const std::vector<Geometry>& inputs_;
    const std::vector<Geometry>& outputs_;
    const Operands& operands_;
};

/// The operator writes its strings by itself, so they can be counted only afterwards.
void charge_written_text(const Value& output) {
    if (Tensor tensor = output.tensor(); tensor.type() == ElementType::kString) {
        for (const std::string& text : tensor.values<std::string>()) {
            charge_text(tensor, text.size());
        }
    }
}

class EagerCall final : public CallOnPool {
public:
    EagerCall(const Node& node, std::span<const Value> inputs, ThreadPool& pool)
        : CallOnPool(pool), node_(node), inputs_(inputs), outputs_(node.outputs().size()) {
        if (!kernel_allocates()) {
            allocate_inferred_outputs();
        }
    }

    [[nodiscard]] CustomInput input(size_t index) const override {
        if (!is_given(inputs_, index)) {
            return {};
        }
        const Tensor& tensor = inputs_[index].tensor();
        return {tensor.type(), tensor.shape(), tensor.element_count(), tensor.data()};
    }

    [[nodiscard]] CustomOutput output(size_t index) const override {
        if (index >= outputs_.size()) {
            return {};
        }
        require(is_given(outputs_, index), "the operator has not allocated output {}", index);
        Tensor tensor = outputs_[index].tensor();
        return {tensor.type(), tensor.shape(), tensor.element_count(), tensor.mutable_data()};
    }

    CustomOutput allocate_output(size_t index, ShapeArgument shape) override {
        if (!kernel_allocates()) {
            refuse_allocation();
        }
        require(!is_given(outputs_, index), "the operator allocates output {} twice", index);
        if (index < outputs_.size()) {
            allocate(index, shape);
        }
        return output(index);
    }

    std::vector<Value> results() && {
        for (size_t index = 0; index < outputs_.size(); ++index) {
            require(is_given(outputs_, index), "the operator has not allocated output {}", index);
        }
        std::ranges::for_each(outputs_, charge_written_text);
        return std::move(outputs_);
    }

private:
    [[nodiscard]] bool kernel_allocates() const { return CustomDefinition::of(node_).declaration().allocates_outputs; }

    void allocate(size_t index, ShapeArgument shape) {
        outputs_[index] = Tensor(node_.outputs()[index]->facts.type, shape);
    }

    void allocate_inferred_outputs() {
        std::vector<Facts> facts(inputs_.size());
        std::vector<const Facts*> given(inputs_.size());
        for (size_t index = 0; index < inputs_.size(); ++index) {
            if (is_given(inputs_, index)) {
                facts[index] = Facts::of(inputs_[index].tensor());
                given[index] = &facts[index];
            }
        }
        const Inference call(node_, given);
        for (size_t index = 0; index < outputs_.size(); ++index) {
            allocate(index, call.planned_shape(index));
        }
    }

    const Node& node_;
    std::span<const Value> inputs_;
    std::vector<Value> outputs_;
};

Routine prepare_custom(const std::shared_ptr<const BoundNode>& bound, const Signature& signature) {
    const std::vector inputs(signature.inputs.begin(), signature.inputs.end());
    const std::vector outputs(signature.outputs.begin(), signature.outputs.end());
    return {.execute = [bound, inputs, outputs](const Operands& operands) {
        PlannedCall call(inputs, outputs, operands);
        bound->compute(call);
    }};
}

}  // namespace

Kernel bind_custom(const Node& node) {
    const auto bound = std::make_shared<const BoundNode>(node);
    if (node.op().eager) {
        return {.compute = [bound, &node](std::span<const Value> inputs, ThreadPool& pool) {
            EagerCall call(node, inputs, pool);
            bound->compute(call);
            return std::move(call).results();
        }};
    }
    return {.inputs = {kRowMajor}, .output = kRowMajor, .prepare = [bound](const Signature& signature) {
                return prepare_custom(bound, signature);
            }};
}

}  // namespace sardonyx::cpu
