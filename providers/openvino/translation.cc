#include "providers/openvino/translation.h"

#include <algorithm>
#include <openvino/op/constant.hpp>
#include <openvino/op/parameter.hpp>
#include <unordered_map>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "providers/openvino/operators.h"

namespace sardonyx::openvino {
namespace {

ov::PartialShape partial_shape(const Facts& facts) {
    std::vector<ov::Dimension> sizes;
    for (const Dim& size : facts.shape.value()) {
        sizes.push_back(size.is_constant() ? ov::Dimension(size.value()) : ov::Dimension::dynamic());
    }
    return sizes;
}

std::shared_ptr<ov::op::v0::Parameter> parameter(const Facts& facts) {
    return std::make_shared<ov::op::v0::Parameter>(element_type(facts.type), partial_shape(facts));
}

Port constant(const Tensor& tensor) {
    const ov::Shape shape(tensor.shape().begin(), tensor.shape().end());
    return std::make_shared<ov::op::v0::Constant>(element_type(tensor.type()), shape, tensor.data());
}

void check_tensor(const Facts& facts) {
    require(facts.container.is_tensor() && element_type(facts.type).is_static(), "OpenVINO is not given values of {}",
            to_string(facts.value_type()));
    require(facts.shape.has_value(), "OpenVINO needs every rank to be known");
    require(facts.constant || product(*facts.shape) != 0, "a tensor is empty");
}

bool fits_32_bits(const Tensor& constant) {
    return std::ranges::all_of(to_integers(constant), std::in_range<std::int32_t, int64_t>);
}

/// OpenVINO computes int64 in 32 bits, which is safe only for sizes.
void check_integers(const Node& node) {
    for (size_t index = 0; index < node.inputs().size() && !node.op().reads_only_shape; ++index) {
        const Edge* input = node.input(index);
        if (input != nullptr && input->facts.type == ElementType::kInt64 &&
            !node.op().input_rule(index).decides_shape) {
            require(input->is_constant() ? fits_32_bits(input->constant()) : input->facts.elements.has_value(),
                    "OpenVINO computes int64 in 32 bits");
        }
    }
    require(node.output()->facts.type != ElementType::kInt64 || node.output()->facts.elements,
            "OpenVINO computes int64 in 32 bits");
}

/// Translates the node by itself, which lets OpenVINO check it too. Weights are not copied for that.
void try_translating(const Node& node, Translator translator) {
    Call call{node};
    for (const Edge* input : node.inputs()) {
        if (input == nullptr) {
            call.inputs.emplace_back();
        } else if (input->is_constant() && input->facts.type == ElementType::kInt64) {
            call.inputs.push_back(constant(input->constant()));
        } else {
            call.inputs.emplace_back(parameter(input->facts));
        }
    }
    const ov::OutputVector results = translator(call);
    for (size_t index = 0; index < results.size(); ++index) {
        const ov::PartialShape& shape = results[index].get_partial_shape();
        require(shape.rank().is_static() && shape.compatible(partial_shape(node.outputs()[index]->facts)),
                "OpenVINO would give the shape {}", shape.to_string());
    }
}

}  // namespace

std::optional<std::string> obstacle_to_translating(const Node& node) {
    const Translator translator = find_translator(node.op().name);
    if (translator == nullptr || !node.is_standard()) {
        return fmt::format("it has no translation of {}", node.label());
    }
    try {
        for (const std::vector<Edge*>* edges : {&node.inputs(), &node.outputs()}) {
            for (const Edge* edge : *edges) {
                if (edge != nullptr) {
                    check_tensor(edge->facts);
                }
            }
        }
        check_integers(node);
        try_translating(node, translator);
        return std::nullopt;
    } catch (const Error& error) {
        return error.what();
    } catch (const ov::Exception& error) {
        return fmt::format("OpenVINO refuses it: {}", error.what());
    }
}

std::shared_ptr<ov::Model> translate(const Graph& graph) {
    std::unordered_map<const Edge*, Port> ports{{nullptr, Port()}};
    ov::ParameterVector parameters;
    for (const Edge* input : graph.inputs()) {
        ports[input] = parameters.emplace_back(parameter(input->facts));
    }
    for (const Node& node : graph.nodes()) {
        Call call{node};
        for (const Edge* input : node.inputs()) {
            if (!ports.contains(input)) {
                ports[input] = constant(input->constant());
            }
            call.inputs.push_back(ports[input]);
        }
        const ov::OutputVector results = find_translator(node.op().name)(call);
        for (size_t index = 0; index < results.size(); ++index) {
            ports[node.outputs()[index]] = results[index];
        }
    }
    ov::OutputVector outputs;
    for (const Edge* output : graph.outputs()) {
        outputs.push_back(ports.at(output));
    }
    return std::make_shared<ov::Model>(outputs, parameters);
}

}  // namespace sardonyx::openvino
