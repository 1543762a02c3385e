// Quantising and dequantising, and the QLinear operators that are a float operator between the two.

#include <limits>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/lowering/lowering.h"
#include "graph/onnx/lowering/quantized_forms.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/quantized/quantization.h"

namespace sardonyx {
namespace {

QuantizationParameters read_quantization(const SourceNode& node, ElementType output_type) {
    QuantizationParameters quantization{.output_type = output_type};
    node.attributes.read("axis", quantization.axis);
    node.attributes.read("block_size", quantization.block_size);
    node.attributes.read("saturate", quantization.saturate);
    return quantization;
}

Outputs quantize_linear(const SourceNode& node, Builder& builder) {
    Edge* scale = node.input(1);
    Edge* zero_point = node.optional_input(2);
    const ElementType codes =
        requested_type(node, "output_dtype", zero_point != nullptr ? zero_point->facts.type : ElementType::kUInt8);
    // Only since opset 23 does the specification ask for a division as coarse as a 16-bit scale.
    const bool follows_scale = node.domain == kDefaultDomain && node.opset >= 23 && is_float(scale->facts.type);
    QuantizationParameters quantization = read_quantization(node, codes);
    quantization.precision =
        requested_type(node, "precision", follows_scale ? scale->facts.type : quantization.precision);
    return {builder.add("QuantizeLinear", {node.input(0), scale, zero_point_or_zero(zero_point, codes, builder)},
                        quantization)};
}

Outputs dequantize_linear(const SourceNode& node, Builder& builder) {
    Edge* codes = node.input(0);
    Edge* scale = node.input(1);
    const ElementType fallback = is_float(scale->facts.type) ? scale->facts.type : ElementType::kFloat32;
    const QuantizationParameters quantization = read_quantization(node, requested_type(node, "output_dtype", fallback));
    Edge* zero_point = zero_point_or_zero(node.optional_input(2), codes->facts.type, builder);
    return {builder.add("DequantizeLinear", {codes, scale, zero_point}, quantization)};
}

Outputs gather_block_quantized(const SourceNode& node, Builder& builder) {
    Edge* codes = node.input(0);
    GatherBlocksParameters gather;
    node.attributes.read("bits", gather.bits);
    node.attributes.read("block_size", gather.block_size);
    node.attributes.read("gather_axis", gather.gather_axis);
    node.attributes.read("quantize_axis", gather.quantize_axis);
    if (gather.block_size == 0) {
        gather.block_size = std::numeric_limits<int64_t>::max();
    }
    Edge* zero_points = node.optional_input(3);
    if (zero_points == nullptr) {
        const int middle_code = 1 << (std::clamp<int64_t>(gather.bits, 1, 8) - 1);
        zero_points = builder.constant(
            scalar_tensor(ElementType::kFloat32, codes->facts.type == ElementType::kUInt8 ? middle_code : 0));
    }
    return {builder.add("GatherBlockQuantized",
                        {codes, builder.cast(node.input(1), ElementType::kInt64), node.input(2), zero_points}, gather)};
}

/// The real numbers of the codes at `index`, whose scale and zero point follow them.
Edge* real_input(const SourceNode& node, size_t index, Builder& builder) {
    return add_dequantization(node.input(index), node.input(index + 1), node.optional_input(index + 2), builder);
}

/// Codes of the type of the input at `like`, by the scale at `scale_index` and the zero point that follows it.
Outputs quantized_result(Edge* numbers, const SourceNode& node, size_t scale_index, size_t like, Builder& builder) {
    return {add_quantization(numbers, node.input(scale_index), node.optional_input(scale_index + 1),
                             node.input(like)->facts.type, builder)};
}

/// The standard operator that a QLinear one is named after.
Edge* float_twin(const SourceNode& node, std::vector<Edge*> inputs, Attributes attributes, Builder& builder) {
    constexpr int64_t kOpsetOfTwins = 13;
    const SourceNode twin{.op = node.op.substr(std::string_view("QLinear").size()),
                          .opset = node.attributes.integer("opset", kOpsetOfTwins),
                          .attributes = std::move(attributes),
                          .inputs = std::move(inputs),
                          .wanted_outputs = {true}};
    return lower(twin, builder).front();
}

Outputs qlinear_unary(const SourceNode& node, Builder& builder) {
    Edge* result = float_twin(node, {real_input(node, 0, builder)}, node.pick({"alpha", "axes", "keepdims"}), builder);
    return quantized_result(result, node, 3, 0, builder);
}

Outputs qlinear_softmax(const SourceNode& node, Builder& builder) {
    const Attributes attributes{{"axis", node.attributes.integer("axis", -1)}};
    return quantized_result(float_twin(node, {real_input(node, 0, builder)}, attributes, builder), node, 3, 0, builder);
}

Outputs qlinear_binary(const SourceNode& node, Builder& builder) {
    Edge* result = float_twin(node, {real_input(node, 0, builder), real_input(node, 3, builder)}, {}, builder);
    return quantized_result(result, node, 6, 0, builder);
}

Outputs qlinear_where(const SourceNode& node, Builder& builder) {
    Edge* result =
        float_twin(node, {node.input(0), real_input(node, 1, builder), real_input(node, 4, builder)}, {}, builder);
    return quantized_result(result, node, 7, 1, builder);
}

Outputs qlinear_concat(const SourceNode& node, Builder& builder) {
    require(node.inputs.size() >= 5 && node.inputs.size() % 3 == 2,
            "it needs a scale, a zero point and then three inputs for each part, not {} inputs", node.inputs.size());
    std::vector<Edge*> parts;
    for (size_t index = 2; index < node.inputs.size(); index += 3) {
        parts.push_back(real_input(node, index, builder));
    }
    return quantized_result(float_twin(node, parts, node.pick({"axis"}), builder), node, 0, 2, builder);
}

Outputs qlinear_average_pool(const SourceNode& node, Builder& builder) {
    const bool channels_last = node.attributes.flag("channels_last");
    const size_t rank = node.attributes.integers("kernel_shape").size() + 2;
    Edge* data = real_input(node, 0, builder);
    Edge* pooled = float_twin(
        node, {channels_last ? channels_to_front(data, rank, builder) : data},
        node.pick({"auto_pad", "ceil_mode", "count_include_pad", "kernel_shape", "pads", "strides"}), builder);
    return quantized_result(channels_last ? channels_to_back(pooled, rank, builder) : pooled, node, 3, 0, builder);
}

Outputs qlinear_global_average_pool(const SourceNode& node, Builder& builder) {
    if (!node.attributes.flag("channels_last")) {
        return qlinear_unary(node, builder);
    }
    Edge* data = real_input(node, 0, builder);
    Edge* one = builder.integers({1});
    Edge* last_axis = builder.add("Sub", {builder.add("Shape", {builder.add("Shape", {data})}), one});
    Edge* spatial_axes = builder.add("Range", {one, last_axis, one});
    Edge* mean = builder.add("ReduceMean", {data, spatial_axes}, ReduceParameters{.empty_means_none = true});
    return quantized_result(mean, node, 3, 0, builder);
}

}  // namespace

std::vector<Lowering> quantization_lowerings() {
    return {
        {"QuantizeLinear", quantize_linear},
        {"DequantizeLinear", dequantize_linear},

        {"QuantizeLinear", quantize_linear, kContribDomain},
        {"DequantizeLinear", dequantize_linear, kContribDomain},
        {"GatherBlockQuantized", gather_block_quantized, kContribDomain},
        {"QLinearAdd", qlinear_binary, kContribDomain},
        {"QLinearMul", qlinear_binary, kContribDomain},
        {"QLinearSigmoid", qlinear_unary, kContribDomain},
        {"QLinearLeakyRelu", qlinear_unary, kContribDomain},
        {"QLinearReduceMean", qlinear_unary, kContribDomain},
        {"QLinearSoftmax", qlinear_softmax, kContribDomain},
        {"QLinearWhere", qlinear_where, kContribDomain},
        {"QLinearConcat", qlinear_concat, kContribDomain},
        {"QLinearAveragePool", qlinear_average_pool, kContribDomain},
        {"QLinearGlobalAveragePool", qlinear_global_average_pool, kContribDomain},
    };
}

}  // namespace sardonyx
