#include "graph/ops/products/product_form.h"

#include <utility>

#include "core/fail.h"
#include "graph/ops/products/conv.h"
#include "graph/ops/products/matmul.h"

namespace sardonyx {
namespace {

void require_type(const Node& node, size_t input, ElementType type) {
    if (const Edge* edge = node.input(input)) {
        require(edge->facts.type == type, "input {} is {}, but must be {} like those before it", input,
                type_name(edge->facts.type), type_name(type));
    }
}

void check_codes(const Edge& codes, const Edge* zero_point) {
    const ElementType type = codes.facts.type;
    require(type == ElementType::kInt8 || type == ElementType::kUInt8, "an operand is {}, not int8 or uint8",
            type_name(type));
    require(zero_point != nullptr, "a zero point is missing");
    require(zero_point->facts.type == type, "a zero point is {}, but its codes are {}",
            type_name(zero_point->facts.type), type_name(type));
}

template <typename T>
T reformed(T parameters, ProductForm form) {
    parameters.form = std::move(form);
    return parameters;
}

}  // namespace

const ProductForm& product_form(const Node& node) {
    if (const auto* conv = node.parameters.find<ConvParameters>()) {
        return conv->form;
    }
    static const auto* const kStandard = new ProductForm();
    const auto* matmul = node.parameters.find<MatMulParameters>();
    return matmul != nullptr ? matmul->form : *kStandard;
}

Parameters with_form(const Node& product, ProductForm form) {
    if (product.is("Conv")) {
        return reformed(conv_parameters(product), std::move(form));
    }
    return reformed(matmul_parameters(product), std::move(form));
}

std::vector<InputRule> product_input_rules() {
    std::vector rules{kData, kDataOrCodes, optional(kDataOrCodes), optional(kDataOrCodes)};
    rules.resize(kBlockIndicesInput + 1, optional(kAnyTensor));
    return rules;
}

ElementType product_type(const Node& node) {
    const ProductForm& form = product_form(node);
    ElementType sums = node.input(0)->facts.type;
    if (form.multiplies_codes()) {
        check_codes(*node.input(0), node.input(kDataZeroPointInput));
        check_codes(*node.input(kWeightsInput), node.input(kWeightZeroPointsInput));
        sums = node.input(kScalesInput) != nullptr ? ElementType::kFloat32 : ElementType::kInt32;
    } else if (!form.has_blocks()) {
        require_type(node, kWeightsInput, form.weights == WeightFormat::kFloat16 ? ElementType::kFloat16 : sums);
    }
    require_type(node, kBiasInput, sums);
    require_type(node, kEpilogueInput, sums);
    if (form.epilogue.empty()) {
        return sums;
    }
    require(form.admits_epilogue() && is_float(sums), "a product of {} with {} weights cannot have an epilogue",
            type_name(sums), name_of(form.weights));
    const auto* coding = std::get_if<LinearCoding>(&form.epilogue.back());
    return coding != nullptr ? coding->type : sums;
}

std::string describe_weights(const ProductForm& form) {
    if (form.weights == WeightFormat::kPlain) {
        return "";
    }
    return fmt::format("[{}]", name_of(form.multiplies_codes() ? WeightFormat::kInt8 : form.weights));
}

std::string describe_epilogue(const ElementwiseProgram& epilogue) {
    std::string text;
    for (const ElementwiseStep& step : epilogue) {
        text.append("+").append(operator_of(step));
    }
    return text;
}

void check_zero_points(const Dims& zero_points, const Dims& operand, size_t depth_axis) {
    if (!differ(product(zero_points), 1)) {
        return;
    }
    bool fits = zero_points.size() <= operand.size();
    for (size_t index = 0; fits && index < zero_points.size(); ++index) {
        const size_t axis = operand.size() - zero_points.size() + index;
        fits = !differ(zero_points[index], 1) || (axis != depth_axis && !differ(zero_points[index], operand[axis]));
    }
    if (!fits) {
        fail(ErrorCode::kInvalidArgument, "zero points of shape {} do not fit an operand of shape {}",
             to_string(zero_points), to_string(operand));
    }
}

Dims shape_after_epilogue(const Inference& call, const Dims& product_shape) {
    return call.has(kEpilogueInput) ? broadcast_dims(product_shape, call.shape(kEpilogueInput)) : product_shape;
}

}  // namespace sardonyx
