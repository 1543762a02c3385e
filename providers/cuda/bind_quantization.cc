// Between real numbers and codes, and from codes to codes.

#include <algorithm>

#include "graph/edge_layout.h"
#include "graph/ops/quantized/byte_arithmetic.h"
#include "graph/ops/quantized/quantization.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/int8/code_maps.h"
#include "kernels/cuda/int8/conversions.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

bool is_convertible(ElementType type) {
    return is_device_float(type) || is_device_code(type) || type == ElementType::kInt32;
}

const char* unsupported_conversion(const Node& node) {
    if (!std::ranges::all_of(node.inputs(), [](const Edge* input) { return is_convertible(input->facts.type); })) {
        return "with such codes or scales";
    }
    return is_device_float(node.parameters.as<QuantizationParameters>().precision) ? nullptr : "with that precision";
}

bool is_uniform(const Node& node, ElementType numbers) {
    const auto is_single = [](const Facts& facts) { return facts.shape && product(*facts.shape) == 1; };
    const Facts& scale = node.input(1)->facts;
    const Facts& zero_point = node.input(2)->facts;
    return is_single(scale) && is_single(zero_point) && converts_uniformly(numbers, scale.type, zero_point.type) &&
           node.parameters.as<QuantizationParameters>().precision == ElementType::kFloat32;
}

/// It keeps the layout of its input.
Kernel uniform_conversion(Job (*convert)(const Geometry&, ElementType, const Geometry&)) {
    return kernel_of({kAnyStrides}, kAnyStrides, [convert](const Signature& signature) {
        return convert(signature.inputs[0], signature.inputs[1].type, signature.output);
    });
}

Kernel general_conversion(Job (*convert)(const LinearConversion&)) {
    return kernel_of({kRowMajor}, kRowMajor, [convert](const Signature& signature) {
        const auto& quantization = signature.node.parameters.as<QuantizationParameters>();
        return convert({.input = signature.inputs[0],
                        .scales = signature.inputs[1],
                        .zero_points = signature.inputs[2],
                        .output_type = signature.output.type,
                        .axis = quantization.axis,
                        .block_size = quantization.block_size,
                        .precision = quantization.precision,
                        .saturates = quantization.saturate});
    });
}

Kernel bind_quantize(const BindRequest& request) {
    return is_uniform(request.node, request.node.input(0)->facts.type) ? uniform_conversion(quantize_uniformly)
                                                                       : general_conversion(quantize);
}

Kernel bind_dequantize(const BindRequest& request) {
    return is_uniform(request.node, request.node.output()->facts.type) ? uniform_conversion(dequantize_uniformly)
                                                                       : general_conversion(dequantize);
}

Job plan_dynamic_quantization(const Signature& signature) {
    return quantize_dynamically(signature.output.element_count());
}

/// It keeps the layout of an image.
Kernel bind_dynamic_quantization(const BindRequest& request) {
    const Access access = is_channels_last(*request.node.input(0)) ? kChannelsLast : kRowMajor;
    return kernel_of({access}, access, plan_dynamic_quantization);
}

Kernel code_arithmetic(BinaryKind kind) {
    const auto plan = [kind](const Signature& signature) {
        const auto& [left, right, output] = signature.node.parameters.as<ByteArithmeticParameters>();
        return combine_codes(kind, {left, right, output}, signature.inputs[0], signature.inputs[1], signature.output);
    };
    return kernel_of({kAnyStrides}, kAnyStrides, plan, {0, 1});
}

Job plan_lookup(const Signature& signature) {
    return look_up_codes(signature.inputs[0], signature.output);
}

}  // namespace

std::vector<KernelEntry> quantization_entries() {
    return {
        {"QuantizeLinear", bind_quantize, is_convertible, unsupported_conversion},
        {"DequantizeLinear", bind_dequantize, is_convertible, unsupported_conversion},
        {"DynamicQuantizeLinear", bind_dynamic_quantization, is_convertible},
        {"QuantizedAdd", code_arithmetic(BinaryKind::kAdd), is_device_code},
        {"QuantizedMul", code_arithmetic(BinaryKind::kMultiply), is_device_code},
        {"LookUpCodes", kernel_of({kAnyStrides, kRowMajor}, kAnyStrides, plan_lookup, {0}), is_device_code},
    };
}

}  // namespace sardonyx::cuda
