#pragma once

#include <array>
#include <vector>

#include "graph/onnx/lowering/lowering.h"

// Every table of lowerings.

namespace sardonyx {

std::vector<Lowering> fused_layer_lowerings();
std::vector<Lowering> group_query_attention_lowerings();
std::vector<Lowering> mixture_lowerings();
std::vector<Lowering> multi_head_attention_lowerings();
std::vector<Lowering> contrib_normalization_lowerings();
std::vector<Lowering> ml_category_lowerings();
std::vector<Lowering> ml_feature_lowerings();
std::vector<Lowering> ml_linear_model_lowerings();
std::vector<Lowering> ml_tree_lowerings();
std::vector<Lowering> flex_attention_lowerings();
std::vector<Lowering> control_flow_lowerings();
std::vector<Lowering> decoder_layer_lowerings();
std::vector<Lowering> experimental_lowerings();
std::vector<Lowering> image_block_lowerings();
std::vector<Lowering> indexing_lowerings();
std::vector<Lowering> layer_lowerings();
std::vector<Lowering> linear_attention_lowerings();
std::vector<Lowering> loss_lowerings();
std::vector<Lowering> math_lowerings();
std::vector<Lowering> old_form_lowerings();
std::vector<Lowering> quantization_lowerings();
std::vector<Lowering> quantized_product_lowerings();
std::vector<Lowering> random_lowerings();
std::vector<Lowering> recurrent_lowerings();
std::vector<Lowering> resampling_lowerings();
std::vector<Lowering> sequence_lowerings();
std::vector<Lowering> packing_lowerings();
std::vector<Lowering> signal_lowerings();
std::vector<Lowering> tensor_lowerings();
std::vector<Lowering> text_lowerings();
std::vector<Lowering> type_lowerings();
std::vector<Lowering> window_lowerings();

inline constexpr std::array kLoweringFamilies{
    fused_layer_lowerings,
    group_query_attention_lowerings,
    mixture_lowerings,
    multi_head_attention_lowerings,
    contrib_normalization_lowerings,
    ml_category_lowerings,
    ml_feature_lowerings,
    ml_linear_model_lowerings,
    ml_tree_lowerings,
    flex_attention_lowerings,
    control_flow_lowerings,
    decoder_layer_lowerings,
    experimental_lowerings,
    image_block_lowerings,
    indexing_lowerings,
    layer_lowerings,
    linear_attention_lowerings,
    loss_lowerings,
    math_lowerings,
    old_form_lowerings,
    quantization_lowerings,
    quantized_product_lowerings,
    random_lowerings,
    recurrent_lowerings,
    resampling_lowerings,
    sequence_lowerings,
    packing_lowerings,
    signal_lowerings,
    tensor_lowerings,
    text_lowerings,
    type_lowerings,
    window_lowerings,
};

}  // namespace sardonyx
