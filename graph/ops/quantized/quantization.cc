// Between real numbers and quantised codes. Lowering fills in the zero points and the types that a file leaves out.

#include "graph/ops/quantized/quantization.h"

#include "core/fail.h"
#include "core/rounding.h"
#include "core/tensor/narrow_types.h"
#include "graph/ops/quantized/byte_arithmetic.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

bool is_code_type(ElementType type) {
    return (is_integer(type) && bit_width(type) <= 16) || (is_narrow_number(type) && type != ElementType::kFloat8E8M0);
}

bool is_real_type(ElementType type) {
    return is_float(type) && type != ElementType::kFloat64;
}

ElementType input_type(const Node& node, size_t index) {
    return node.input(index)->facts.type;
}

ElementType declared_output_type(const Node& node) {
    return node.parameters.as<QuantizationParameters>().output_type;
}

void check_scale_type(ElementType type) {
    require(is_real_type(type) || type == ElementType::kInt32 || type == ElementType::kFloat8E8M0,
            "a scale cannot be {}", type_name(type));
}

void check_zero_point_type(ElementType type, ElementType codes) {
    require(type == codes, "the zero point is {}, but the codes are {}", type_name(type), type_name(codes));
}

std::vector<Facts> quantize_types(const Node& node) {
    const ElementType numbers = input_type(node, 0);
    const ElementType codes = declared_output_type(node);
    const ElementType precision = node.parameters.as<QuantizationParameters>().precision;
    require(is_real_type(numbers) || numbers == ElementType::kInt32, "{} cannot be quantised", type_name(numbers));
    require(is_code_type(codes), "numbers cannot be quantised to {}", type_name(codes));
    require(is_float(precision), "attribute 'precision' cannot be {}", type_name(precision));
    check_scale_type(input_type(node, 1));
    check_zero_point_type(input_type(node, 2), codes);
    return {{codes}};
}

std::vector<Facts> dequantize_types(const Node& node) {
    const ElementType codes = input_type(node, 0);
    const ElementType numbers = declared_output_type(node);
    require(is_code_type(codes) || codes == ElementType::kInt32, "{} cannot be dequantised", type_name(codes));
    require(is_real_type(numbers), "codes cannot be dequantised to {}", type_name(numbers));
    check_scale_type(input_type(node, 1));
    check_zero_point_type(input_type(node, 2), codes);
    return {{numbers}};
}

void require_shape(std::string_view what, const Dims& given, const Dims& needed) {
    if (!may_be_equal(given, needed)) {
        fail(ErrorCode::kInvalidArgument, "the {} has the shape {}, but needs {}", what, to_string(given),
             to_string(needed));
    }
}

/// A scale or a zero point has one element, one for each position along the axis, or one for each block.
void check_granularity(const Inference& call, size_t input, std::string_view what) {
    const auto& quantization = call.parameters<QuantizationParameters>();
    const int64_t block_size = quantization.block_size;
    require(block_size >= 0, "attribute 'block_size' cannot be {}", block_size);
    if (!differ(product(call.shape(input)), 1)) {
        return;
    }
    const size_t axis = normalize_axis(quantization.axis, call.rank(0));
    Dims needed{call.shape(0)[axis]};
    if (block_size > 0) {
        needed = call.shape(0);
        needed[axis] = ceil_divide(needed[axis], block_size);
    }
    require_shape(what, call.shape(input), needed);
}

void infer_linear_quantization(Inference& call) {
    check_granularity(call, 1, "scale");
    check_granularity(call, 2, "zero point");
    call.set_shape(call.shape(0));
}

std::vector<Facts> dynamic_quantization_types(const Node& /*node*/) {
    return {{ElementType::kUInt8}, {ElementType::kFloat32}, {ElementType::kUInt8}};
}

void infer_dynamic_quantization(Inference& call) {
    call.set_shape(call.shape(0));
    call.set_shape({}, 1);
    call.set_shape({}, 2);
}

std::vector<Facts> declared_codes(const Node& node) {
    return {{node.parameters.as<ByteArithmeticParameters>().output.type}};
}

void infer_byte_arithmetic(Inference& call) {
    call.set_shape(broadcast_dims(call.shape(0), call.shape(1)));
}

Operator byte_arithmetic(std::string_view name) {
    return {.name = name,
            .inputs = {kAnyTensor, kAnyTensor},
            .output_types = declared_codes,
            .infer = infer_byte_arithmetic,
            .keeps_axes = true,
            .internal = true};
}

/// LookUpCodes(codes, table) picks by each code's byte from a table of 256.
Operator code_lookup() {
    return {.name = "LookUpCodes",
            .inputs = {kAnyTensor, deciding_shape(kAnyTensor)},
            .output_types = [](const Node& node) { return std::vector<Facts>{{input_type(node, 1)}}; },
            .infer = [](Inference& call) { call.set_shape(call.shape(0)); },
            .keeps_axes = true,
            .internal = true};
}

std::vector<Facts> gathered_blocks_types(const Node& node) {
    const ElementType codes = input_type(node, 0);
    const ElementType scales = input_type(node, 2);
    require(is_code_type(codes) && bit_width(codes) <= 8, "{} cannot be dequantised", type_name(codes));
    require(is_real_type(scales), "a scale cannot be {}", type_name(scales));
    if (node.input(3)->facts.rank() != 0 || input_type(node, 3) != ElementType::kFloat32) {
        check_zero_point_type(input_type(node, 3), codes);
    }
    return {{scales}};
}

/// The inputs are codes, indices, scales and zero points. The last are packed like the codes, or one float.
void infer_gathered_blocks(Inference& call) {
    const auto& gather = call.parameters<GatherBlocksParameters>();
    const size_t gather_axis = normalize_axis(gather.gather_axis, call.rank(0));
    const size_t block_axis = normalize_axis(gather.quantize_axis, call.rank(0));
    const int64_t block_size = gather.block_size;
    require(block_size >= 1, "attribute 'block_size' cannot be {}", block_size);

    Dims codes = call.shape(0);
    codes.back() = codes.back() * codes_per_element(call);
    Dims blocks = codes;
    blocks[block_axis] = ceil_divide(codes[block_axis], block_size);
    for (size_t axis = 0; axis < std::min(blocks.size(), call.rank(2)); ++axis) {
        const bool may_repeat = axis != block_axis && !differ(call.shape(2)[axis], 1);
        blocks[axis] = may_repeat ? call.shape(2)[axis] : blocks[axis];
    }
    require_shape("scale", call.shape(2), blocks);
    if (call.input(3).type != ElementType::kFloat32) {
        blocks.back() = ceil_divide(blocks.back(), codes_per_element(call));
        require_shape("zero point", call.shape(3), blocks);
    }

    Dims shape = codes.slice(0, gather_axis);
    shape.append(call.shape(1));
    shape.append(codes.from(gather_axis + 1));
    call.set_shape(shape);
}

}  // namespace

int64_t codes_per_element(const Inference& call) {
    const int64_t bits = call.input(0).type == ElementType::kUInt8 ? call.parameters<GatherBlocksParameters>().bits : 8;
    require(bits == 2 || bits == 4 || bits == 8, "attribute 'bits' must be 2, 4 or 8, not {}", bits);
    return 8 / bits;
}

std::vector<Operator> quantization_operators() {
    return {
        {.name = "QuantizeLinear",
         .inputs = {kAnyTensor, kAnyTensor, kAnyTensor},
         .output_types = quantize_types,
         .infer = infer_linear_quantization,
         .keeps_axes = true},
        {.name = "DequantizeLinear",
         .inputs = {kAnyTensor, kAnyTensor, kAnyTensor},
         .output_types = dequantize_types,
         .infer = infer_linear_quantization,
         .keeps_axes = true},
        {.name = "DynamicQuantizeLinear",
         .inputs = {kData},
         .data_types = [](ElementType type) { return type == ElementType::kFloat32; },
         .output_types = dynamic_quantization_types,
         .infer = infer_dynamic_quantization,
         .max_outputs = 3},
        byte_arithmetic("QuantizedAdd"),
        byte_arithmetic("QuantizedMul"),
        code_lookup(),
        {.name = "GatherBlockQuantized",
         .inputs = {kAnyTensor, kIndices, kAnyTensor, kAnyTensor},
         .output_types = gathered_blocks_types,
         .infer = infer_gathered_blocks,
         .internal = true},
    };
}

}  // namespace sardonyx
