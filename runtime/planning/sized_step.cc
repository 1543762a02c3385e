#include "runtime/planning/sized_step.h"

#include "core/tensor/tensor_elements.h"
#include "kernels/cpu/movement/copy.h"
#include "runtime/placement/device_context.h"

namespace sardonyx {
namespace {

void fill(Shape& numbers, std::span<const Dim> dims, std::span<const int64_t> values) {
    numbers.resize(0);
    for (const Dim& dim : dims) {
        numbers.push_back(value_of(dim, values));
    }
}

/// Elements smaller than a byte have no views, so such a tensor is always dense and row-major.
Geometry in_whole_bytes(const Geometry& geometry) {
    const bool is_packed = bit_width(geometry.type) < 8;
    return is_packed ? Geometry::dense(ElementType::kUInt8, {static_cast<int64_t>(geometry.byte_size())}) : geometry;
}

Routine copy_routine(const Geometry& source, const Geometry& destination, const DeviceContext* device) {
    if (source.element_count() == 0) {
        return {[](const Operands& /*nothing*/) {}};
    }
    if (device != nullptr) {
        return device->accelerator().strided_copy(source, destination);
    }
    return {[strided = cpu::StridedCopy(source, destination)](const Operands& operands) {
        strided.run(operands.input(0), operands.output, operands.pool);
    }};
}

}  // namespace

Shape shape_of(const Plan& plan, const Operand& operand, std::span<const int64_t> values) {
    Shape shape;
    fill(shape, plan.shape_of(operand), values);
    return shape;
}

Tensor tensor_of(const Constant& constant, std::span<const int64_t> values) {
    Shape numbers;
    fill(numbers, constant.elements, values);
    const Tensor& first = constant.tensor;
    return numbers.empty() ? first : tensor_from_integers(first.type(), first.shape(), numbers);
}

Routine SizedStep::prepare(int threads, std::vector<Geometry>& geometries) {
    const Step& twin = step_.twin != kNowhere ? plan_.steps[step_.twin] : step_;
    const size_t input_count = twin.inputs.size();
    const size_t count = input_count + twin.outputs.size();
    geometries.resize(std::max(geometries.size(), count));
    for (size_t index = 0; index < count; ++index) {
        const Operand& operand = index < input_count ? twin.inputs[index] : twin.outputs[index - input_count];
        const std::span<const Dim> dims = plan_.shape_and_strides_of(operand);
        geometries[index].type = operand.type;
        fill(geometries[index].shape, dims.first(operand.rank), values_);
        fill(geometries[index].strides, dims.last(operand.rank), values_);
    }
    if (step_.copied != nullptr) {
        return copy_routine(in_whole_bytes(geometries[0]), in_whole_bytes(geometries[1]), plan_.device);
    }
    const std::span<const Geometry> inputs = std::span(geometries).first(input_count);
    const std::span<const Geometry> outputs = std::span(geometries).subspan(input_count, twin.outputs.size());
    const auto infer = [&]() -> const Inference& { return inference(); };
    return step_.kernel->prepare({*step_.instruction->node, inputs, outputs.front(), outputs, threads, infer});
}

bool SizedStep::is_accepted() {
    return step_.copied != nullptr || !step_.instruction->kernel.accepts ||
           step_.instruction->kernel.accepts(inference());
}

Work SizedStep::work() {
    if (step_.copied == nullptr) {
        return estimate_work(inference());
    }
    const Operand& source = step_.inputs.front();
    return {.bytes =
                2 * static_cast<double>(storage_size(source.type, element_count(shape_of(plan_, source, values_))))};
}

Call SizedStep::call() const {
    Call call{step_.copied == nullptr ? step_.instruction->node : nullptr, step_.copied, step_.provider};
    for (const Operand& input : step_.inputs) {
        call.inputs.push_back({input.type, shape_of(plan_, input, values_)});
    }
    for (const Operand& output : step_.outputs) {
        call.outputs.push_back({output.type, shape_of(plan_, output, values_)});
    }
    return call;
}

const Inference& SizedStep::inference() {
    if (inference_) {
        return *inference_;
    }
    const Node& node = *step_.instruction->node;
    facts_.reserve(step_.inputs.size());
    inputs_.reserve(step_.inputs.size());
    for (const Operand& operand : step_.inputs) {
        const Edge* edge = node.input(inputs_.size());
        if (edge != nullptr && operand.constant != kNowhere) {
            facts_.push_back(Facts::of(tensor_of(plan_.constants[operand.constant], values_)));
        } else if (edge != nullptr) {
            facts_.push_back({operand.type, to_dims(shape_of(plan_, operand, values_)), edge->facts.constant});
        }
        inputs_.push_back(edge != nullptr ? &facts_.back() : nullptr);
    }
    return inference_.emplace(node, inputs_);
}

}  // namespace sardonyx
