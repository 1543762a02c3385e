// Operators on codes that are packed into bytes or words.

#include "graph/ops/quantized/packing.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

bool is_byte(ElementType type) {
    return type == ElementType::kUInt8;
}

bool is_word(ElementType type) {
    return is_byte(type) || type == ElementType::kUInt32;
}

ElementType word_type(const Node& node) {
    return node.parameters.as<PackingParameters>().word;
}

Dim words_for(const Dim& codes, const DigitGroups& groups, ElementType word) {
    if (!codes.is_constant()) {
        return {};
    }
    const int64_t bits = checked_multiply(ceil_divide(codes.value(), groups.size), groups.bits);
    return ceil_divide(bits, static_cast<int64_t>(bit_width(word)));
}

void infer_pack(Inference& call) {
    Dims shape = call.shape(0);
    const auto& packing = call.parameters<PackingParameters>();
    const size_t axis = normalize_axis(packing.axis, shape.size());
    shape[axis] = words_for(shape[axis], packing.groups, packing.word);
    call.set_shape(shape);
}

void infer_unpack(Inference& call) {
    require(!differ(product(call.shape(1)), 1), "the count must be a scalar");
    const Dim count = call.input(1).symbolic_elements().value_or(Dims(1))[0];
    require(count.value() >= 0, "the count cannot be {}", count.value());
    Dims shape = call.shape(0);
    const auto& packing = call.parameters<PackingParameters>();
    const size_t axis = normalize_axis(packing.axis, shape.size());
    const Dim needed = words_for(count, packing.groups, call.input(0).type);
    require(!differ(shape[axis], needed), "{} codes take {} words, but axis {} has {}", count.value(), needed.value(),
            axis, shape[axis].value());
    shape[axis] = count;
    call.set_shape(shape);
}

void infer_packed_blocks(Inference& call) {
    const auto& [format, sizes] = call.parameters<PackedBlocksParameters>();
    require(!sizes.empty() && std::ranges::min(sizes) >= 0, "attribute 'shape' must list sizes, and none below zero");
    require(sizes.back() % format.elements == 0, "the last size in attribute 'shape' must be a multiple of {}",
            format.elements);
    const int64_t needed = checked_multiply(element_count(sizes) / format.elements, format.bytes);
    require(may_be_equal(call.shape(0), {needed}), "the input must be a vector of {} bytes", needed);
    call.set_shape(to_dims(sizes));
}

}  // namespace

std::vector<Operator> packing_operators() {
    return {
        {.name = "Pack", .inputs = {kData}, .data_types = is_byte, .result_type = word_type, .infer = infer_pack},
        {.name = "Unpack",
         .inputs = {kData, kSizes},
         .data_types = is_word,
         .result_type = always<ElementType::kUInt8>,
         .infer = infer_unpack},
        {.name = "DequantizePacked",
         .inputs = {kData},
         .data_types = is_byte,
         .result_type = always<ElementType::kFloat32>,
         .infer = infer_packed_blocks},
    };
}

}  // namespace sardonyx
