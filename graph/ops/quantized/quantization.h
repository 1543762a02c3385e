#pragma once

#include "graph/inference.h"

namespace sardonyx {

/// Of QuantizeLinear and DequantizeLinear.
struct QuantizationParameters {
    ElementType output_type = ElementType::kFloat32;
    int64_t axis = 1;
    int64_t block_size = 0;  ///< With zero, a scale serves the whole tensor, or a position along the axis.

    // Only for QuantizeLinear.
    ElementType precision = ElementType::kFloat32;  ///< Of the division.
    bool saturate = true;
};

inline auto fields_of(const QuantizationParameters& quantization) {
    return fields({{"output_type", quantization.output_type},
                   {"axis", quantization.axis},
                   {"block_size", quantization.block_size},
                   {"precision", quantization.precision},
                   {"saturate", quantization.saturate}});
}

/// Of GatherBlockQuantized.
struct GatherBlocksParameters {
    int64_t bits = 4;
    int64_t block_size = 128;
    int64_t gather_axis = 0;
    int64_t quantize_axis = 1;
};

inline auto fields_of(const GatherBlocksParameters& gather) {
    return fields({{"bits", gather.bits},
                   {"block_size", gather.block_size},
                   {"gather_axis", gather.gather_axis},
                   {"quantize_axis", gather.quantize_axis}});
}

/// How many codes one element of the data of a GatherBlockQuantized holds, along the last axis.
int64_t codes_per_element(const Inference& call);

}  // namespace sardonyx
