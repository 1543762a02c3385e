#include "graph/inference.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"

namespace sardonyx {
namespace {

void check_input_count(const Node& node) {
    const Operator& op = node.op();
    const size_t count = node.inputs().size();
    require(op.variadic || count <= op.inputs.size(), "{} takes at most {} inputs, not {}", op.name, op.inputs.size(),
            count);
    for (size_t index = 0; index < std::max(count, op.inputs.size()); ++index) {
        require(node.input(index) != nullptr || op.input_rule(index).optional, "input {} is missing", index);
    }
}

void check_input_type(const Operator& op, size_t index, const Facts& facts, ElementType data_type) {
    if (!facts.container.is_tensor() && op.input_rule(index).type != InputRule::Type::kValue) {
        fail(ErrorCode::kInvalidArgument, "input {} is {}, but must be a tensor", index, to_string(facts));
    }
    const ElementType type = facts.type;
    const std::string_view name = type_name(type);
    switch (op.input_rule(index).type) {
        case InputRule::Type::kData:
            require(type == data_type, "input {} is {}, but must be {} like those before it", index, name,
                    type_name(data_type));
            if (!op.data_types(type)) {
                const ErrorCode code = is_computable(type) ? ErrorCode::kInvalidArgument : ErrorCode::kNotImplemented;
                fail(code, "{} does not take elements of type {}", op.name, name);
            }
            break;
        case InputRule::Type::kIndex:
            require(type == ElementType::kInt32 || type == ElementType::kInt64,
                    "input {} is {}, but must be int32 or int64", index, name);
            break;
        case InputRule::Type::kBool:
            require(type == ElementType::kBool, "input {} is {}, but must be bool", index, name);
            break;
        case InputRule::Type::kNumber:
            require(is_float(type) || is_integer(type), "input {} is {}, but must be a number", index, name);
            break;
        case InputRule::Type::kDataOrCodes:
        case InputRule::Type::kTensor:
        case InputRule::Type::kValue:
            break;
    }
}

/// Both are true, so each axis keeps the better. One that stays unknown gets a symbol, for its readers to compare.
void merge_shape(Graph& graph, std::optional<Dims>& known, Dims inferred) {
    for (size_t axis = 0; axis < inferred.size(); ++axis) {
        if (known && known->size() == inferred.size()) {
            inferred[axis] = more_precise(inferred[axis], (*known)[axis]);
        }
        if (inferred[axis].is_unknown()) {
            inferred[axis] = graph.new_symbol();
        }
        // A run that reaches the readers has no negative size, but an expression such as `s1 - 2` does not say so.
        inferred[axis] = maximum(inferred[axis], 0);
    }
    known = inferred;
}

}  // namespace

Inference::Inference(const Node& node, std::span<const Facts* const> inputs) : node_(node), inputs_(inputs) {
    outputs_.reserve(node.outputs().size());
    for (const Edge* output : node.outputs()) {
        outputs_.push_back({.type = output->facts.type});
    }
    const auto has_rank = [](const Facts* input) { return input == nullptr || input->shape; };
    if (node.op().infer != nullptr && std::ranges::all_of(inputs, has_rank)) {
        node.op().infer(*this);
    }
    for (const Facts& output : outputs_) {
        if (output.shape && std::ranges::any_of(*output.shape, [](const Dim& dim) { return dim < 0; })) {
            fail(ErrorCode::kInvalidArgument, "the output would have the shape {}", to_string(*output.shape));
        }
    }
}

const Dims& Inference::shape(size_t index) const {
    const std::optional<Dims>& dims = input(index).shape;
    if (!dims) {
        fail(ErrorCode::kInternal, "the rank of input {} is unknown", index);
    }
    return *dims;
}

std::optional<Integers> Inference::integers(size_t index) const {
    const std::optional<Tensor> tensor = input(index).tensor();
    return tensor ? std::optional(to_integers(*tensor)) : std::nullopt;
}

Integers Inference::planned_integers(size_t index) const {
    std::optional<Integers> values = integers(index);
    if (!values) {
        fail(ErrorCode::kInternal, "the plan does not know input {}", index);
    }
    return std::move(*values);
}

void Inference::set_shape(const Dims& shape, size_t output) {
    if (output < outputs_.size()) {
        outputs_[output].shape = shape;
    }
}

void Inference::set_elements(const std::optional<Dims>& elements) {
    const ElementType type = outputs_.front().type;
    const auto fits = [type](const Dim& element) {
        using Limits = std::numeric_limits<std::int32_t>;
        return type == ElementType::kBool
                   ? element == 0 || element == 1
                   : type == ElementType::kInt32 && element >= Limits::min() && element <= Limits::max();
    };
    if (type == ElementType::kInt64 || (elements && !elements->empty() && std::ranges::all_of(*elements, fits))) {
        outputs_.front().elements = elements;
    }
}

const Dims& Inference::planned_dims(size_t output) const {
    const std::optional<Dims>& dims = outputs_[output].shape;
    if (!dims || std::ranges::any_of(*dims, &Dim::is_unknown)) {
        fail(ErrorCode::kInvalidArgument, "the output is too large: {}", to_string(outputs_[output]));
    }
    return *dims;
}

ElementType data_type_of(const Node& node) {
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        if (node.input(index) != nullptr && node.op().input_rule(index).type == InputRule::Type::kData) {
            return node.input(index)->facts.type;
        }
    }
    return node.output()->facts.type;
}

std::vector<Facts> infer_types(const Node& node) {
    const Operator& op = node.op();
    check_input_count(node);
    const ElementType data_type = data_type_of(node);
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        if (const Edge* input = node.input(index)) {
            check_input_type(op, index, input->facts, data_type);
        }
    }
    const size_t count = node.outputs().size();
    const ElementType result_type = op.result_type != nullptr ? op.result_type(node) : data_type;
    std::vector<Facts> types =
        op.output_types != nullptr ? op.output_types(node) : std::vector<Facts>(count, {result_type});
    const size_t most = std::min(op.max_outputs, types.size());
    require(count <= most, "{} gives at most {} outputs, not {}", op.name, most, count);
    types.resize(count);
    return types;
}

std::vector<const Facts*> input_facts(const Node& node) {
    std::vector<const Facts*> inputs;
    inputs.reserve(node.inputs().size());
    for (const Edge* input : node.inputs()) {
        inputs.push_back(input != nullptr ? &input->facts : nullptr);
    }
    return inputs;
}

void refine_shapes(Graph& graph, Node& node) {
    const std::vector<const Facts*> inputs = input_facts(node);
    try {
        const Inference inference(node, inputs);
        for (size_t index = 0; index < node.outputs().size(); ++index) {
            const Facts& inferred = inference.outputs()[index];
            Facts& known = node.outputs()[index]->facts;
            if (inferred.shape) {
                merge_shape(graph, known.shape, *inferred.shape);
                known.elements = inferred.elements;
            }
        }
    } catch (const Error&) {
        for (Edge* output : node.outputs()) {
            output->facts.shape.reset();
            output->facts.elements.reset();
        }
    }
}

std::string describe_call(const Node& node, std::span<const Facts* const> inputs) {
    std::vector<std::string> described;
    for (const Facts* input : inputs) {
        described.push_back(input != nullptr ? to_string(*input) : "none");
    }
    return fmt::format("{}, computing {}({})", node.origin, node.label(), fmt::join(described, ", "));
}

}  // namespace sardonyx
