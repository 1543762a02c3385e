#pragma once

#include <array>
#include <vector>

#include "graph/operator.h"

// Every table of operator definitions.

namespace sardonyx {

std::vector<Operator> assembling_operators();
std::vector<Operator> attention_operators();
std::vector<Operator> control_flow_operators();
std::vector<Operator> conversion_operators();
std::vector<Operator> convolution_operators();
std::vector<Operator> decoding_operators();
std::vector<Operator> elementwise_operators();
std::vector<Operator> generating_operators();
std::vector<Operator> image_decoding_operators();
std::vector<Operator> image_sampling_operators();
std::vector<Operator> indexing_operators();
std::vector<Operator> live_row_operators();
std::vector<Operator> matmul_operators();
std::vector<Operator> ml_lookup_operators();
std::vector<Operator> ml_predictor_operators();
std::vector<Operator> normalization_operators();
std::vector<Operator> ordering_operators();
std::vector<Operator> packing_operators();
std::vector<Operator> quantization_operators();
std::vector<Operator> random_operators();
std::vector<Operator> recurrence_operators();
std::vector<Operator> reduction_operators();
std::vector<Operator> reshaping_operators();
std::vector<Operator> resizing_operators();
std::vector<Operator> sequence_operators();
std::vector<Operator> shape_operators();
std::vector<Operator> signal_operators();
std::vector<Operator> slicing_operators();
std::vector<Operator> text_operators();
std::vector<Operator> window_operators();

inline constexpr std::array kOperatorFamilies{
    assembling_operators,     attention_operators,      control_flow_operators, conversion_operators,
    convolution_operators,    decoding_operators,       elementwise_operators,  generating_operators,
    image_decoding_operators, image_sampling_operators, indexing_operators,     live_row_operators,
    matmul_operators,         ml_lookup_operators,      ml_predictor_operators, normalization_operators,
    ordering_operators,       packing_operators,        quantization_operators, random_operators,
    recurrence_operators,     reduction_operators,      reshaping_operators,    resizing_operators,
    sequence_operators,       shape_operators,          signal_operators,       slicing_operators,
    text_operators,           window_operators,
};

}  // namespace sardonyx
