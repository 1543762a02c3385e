#include "graph/onnx/lowering/quantized_forms.h"

#include "core/fail.h"
#include "graph/ops/axes.h"
#include "graph/ops/quantized/quantization.h"

namespace sardonyx {

ElementType requested_type(const SourceNode& node, std::string_view name, ElementType fallback) {
    const int64_t number = node.attributes.integer(name, 0);
    return number != 0 ? element_type_from_number(number) : fallback;
}

Edge* zero_point_or_zero(Edge* zero_point, ElementType code_type, Builder& builder) {
    return zero_point != nullptr ? zero_point : builder.constant(Tensor(code_type, {}));
}

Edge* add_dequantization(Edge* codes, Edge* scale, Edge* zero_point, Builder& builder) {
    return builder.add("DequantizeLinear", {codes, scale, zero_point_or_zero(zero_point, codes->facts.type, builder)},
                       QuantizationParameters{.output_type = ElementType::kFloat32});
}

Edge* add_quantization(Edge* numbers, Edge* scale, Edge* zero_point, ElementType code_type, Builder& builder) {
    return builder.add("QuantizeLinear", {numbers, scale, zero_point_or_zero(zero_point, code_type, builder)},
                       QuantizationParameters{.output_type = code_type});
}

Edge* channels_to_front(Edge* channels_last, size_t rank, Builder& builder) {
    require(rank >= 3, "the input must have at least three axes");
    Integers permutation = axis_range(0, rank - 1);
    permutation.insert(permutation.begin() + 1, static_cast<int64_t>(rank) - 1);
    return builder.transpose(channels_last, permutation);
}

Edge* channels_to_back(Edge* channels_first, size_t rank, Builder& builder) {
    Integers permutation = axis_range(1, rank);
    permutation.front() = 0;
    permutation.push_back(1);
    return builder.transpose(channels_first, permutation);
}

}  // namespace sardonyx
