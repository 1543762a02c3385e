// Operators that make, convert or rearrange tensors.

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/import/node_checks.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/ops/tensor/assembling.h"
#include "graph/ops/tensor/reshaping.h"
#include "graph/ops/tensor/shapes.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

Tensor constant_value(const Attributes& attributes) {
    if (attributes.has("value_float")) {
        return scalar_tensor(ElementType::kFloat32, attributes.real("value_float"));
    }
    if (attributes.has("value_floats")) {
        const std::vector<float>& elements = attributes.reals("value_floats");
        return Tensor::borrow({std::ssize(elements)}, elements).clone();
    }
    if (attributes.has("value_int")) {
        return tensor_from_integers(ElementType::kInt64, {}, Integers{attributes.integer("value_int")});
    }
    if (attributes.has("value_ints")) {
        return integer_vector(attributes.integers("value_ints"));
    }
    if (attributes.has("value_string")) {
        Tensor text(ElementType::kString, {});
        text.mutable_values<std::string>()[0] = attributes.text("value_string");
        return text;
    }
    if (attributes.has("value_strings")) {
        const std::vector<std::string>& elements = attributes.texts("value_strings");
        return Tensor::borrow({std::ssize(elements)}, elements).clone();
    }
    return attributes.tensor(attributes.has("sparse_value") ? "sparse_value" : "value");
}

Outputs constant(const SourceNode& node, Builder& builder) {
    const auto is_value = [](const auto& entry) { return !is_harmless_attribute(entry.first); };
    require(std::ranges::count_if(node.attributes.entries(), is_value) <= 1, "only one attribute can give its value");
    return {builder.constant(constant_value(node.attributes))};
}

Outputs constant_of_shape(const SourceNode& node, Builder& builder) {
    const bool given = node.attributes.has("value");
    const Tensor value = given ? node.attributes.tensor("value") : scalar_tensor(ElementType::kFloat32, 0);
    require(value.element_count() == 1, "attribute 'value' must have one element, not {}", value.element_count());
    return {builder.add("Expand", {builder.constant(reshaped(value, {})), node.input(0)})};
}

/// Passing a constant straight on lets the nodes that read it know their ranks. Only tensors of whole
/// bytes have views.
Outputs identity(const SourceNode& node, Builder& builder) {
    Edge* input = node.input(0);
    const bool has_view = input->facts.container.is_tensor() && is_movable(input->facts.type);
    return {input->is_constant() || !has_view ? input : builder.add("Identity", node.inputs)};
}

Outputs with_axes_as_input(const SourceNode& node, Builder& builder) {
    return {builder.add(node.op, {node.input(0), node.attribute_or_input("axes", 1, builder)})};
}

Outputs slice(const SourceNode& node, Builder& builder) {
    return {builder.add("Slice", {node.input(0), node.attribute_or_input("starts", 1, builder),
                                  node.attribute_or_input("ends", 2, builder),
                                  node.attribute_or_input("axes", 3, builder), node.optional_input(4)})};
}

Outputs split(const SourceNode& node, Builder& builder) {
    const auto count = std::ssize(node.wanted_outputs);
    require(node.attributes.integer("num_outputs", count) == count, "attribute 'num_outputs' must be {}", count);
    Edge* sizes = node.attribute_or_input("split", 1, builder);
    if (node.opset < 2 && sizes != nullptr) {
        sizes = builder.cast(sizes, ElementType::kInt64);  // As an input, they have the type of the data.
    }
    return builder.add_node("Split", {node.input(0), sizes}, node.axis(), node.wanted_outputs.size()).outputs();
}

Outputs pad(const SourceNode& node, Builder& builder) {
    Edge* data = node.input(0);
    Edge* value =
        node.attributes.has("value") ? builder.scalar(node.attributes.real("value"), data) : node.optional_input(2);
    Edge* amounts = node.attribute_or_input(node.opset < 2 ? "paddings" : "pads", 1, builder);
    PadParameters parameters;
    node.attributes.read("mode", parameters.mode);
    return {builder.add("Pad", {data, amounts, value, node.optional_input(3)}, parameters)};
}

Outputs non_zero(const SourceNode& node, Builder& builder) {
    Edge* mask = builder.cast(node.input(0), ElementType::kBool);
    return {builder.add("NonZero", {mask, builder.add("CountTrue", {mask})})};
}

ShapeParameters read_shape(const SourceNode& node) {
    ShapeParameters shape;
    node.attributes.read("start", shape.start);
    node.attributes.read("end", shape.end);
    return shape;
}

TransposeParameters read_transpose(const SourceNode& node) {
    TransposeParameters transpose;
    node.attributes.read("perm", transpose.permutation);
    return transpose;
}

TriluParameters read_trilu(const SourceNode& node) {
    TriluParameters triangle;
    node.attributes.read("upper", triangle.upper);
    return triangle;
}

}  // namespace

std::vector<Lowering> tensor_lowerings() {
    return {
        {"Constant", constant},
        {"ConstantOfShape", constant_of_shape},
        {"Identity", identity},
        {"Squeeze", with_axes_as_input},
        {"Unsqueeze", with_axes_as_input},
        {"Slice", slice},
        {"Split", split},
        {"Pad", pad},
        {"NonZero", non_zero},
        {"Flatten", along_axis},
        {"Shape", with_parameters<read_shape>},
        {"Transpose", with_parameters<read_transpose>},
        {"Trilu", with_parameters<read_trilu>},
    };
}

}  // namespace sardonyx
