#pragma once

#include <array>
#include <vector>

#include "providers/cpu/bindings.h"
#include "providers/cpu/products/float32_product.h"

// Every table of bindings.

namespace sardonyx::cpu {

// These depend on the options of the provider.
std::vector<Binding> matmul_bindings(Float32Product product);
std::vector<Binding> convolution_bindings(Float32Product product, Convolutions convolutions);

std::vector<Binding> attention_bindings();
std::vector<Binding> channel_normalization_bindings();
std::vector<Binding> conversion_bindings();
std::vector<Binding> decoding_bindings();
std::vector<Binding> elementwise_bindings();
std::vector<Binding> grouped_product_bindings();
std::vector<Binding> image_decoding_bindings();
std::vector<Binding> movement_bindings();
std::vector<Binding> normalization_bindings();
std::vector<Binding> ordering_bindings();
std::vector<Binding> packing_bindings();
std::vector<Binding> quantization_bindings();
std::vector<Binding> random_bindings();
std::vector<Binding> recurrence_bindings();
std::vector<Binding> reduction_bindings();
std::vector<Binding> resampling_bindings();
std::vector<Binding> scattering_bindings();
std::vector<Binding> sequence_bindings();
std::vector<Binding> signal_bindings();
std::vector<Binding> text_bindings();
std::vector<Binding> tf_idf_bindings();
std::vector<Binding> window_bindings();
std::vector<Binding> ml_lookup_bindings();
std::vector<Binding> ml_map_bindings();
std::vector<Binding> ml_predictor_bindings();

inline constexpr std::array kBindingFamilies{
    attention_bindings,      channel_normalization_bindings,
    conversion_bindings,     decoding_bindings,
    elementwise_bindings,    grouped_product_bindings,
    image_decoding_bindings, movement_bindings,
    normalization_bindings,  ordering_bindings,
    packing_bindings,        quantization_bindings,
    random_bindings,         recurrence_bindings,
    reduction_bindings,      resampling_bindings,
    scattering_bindings,     sequence_bindings,
    signal_bindings,         text_bindings,
    tf_idf_bindings,         window_bindings,
    ml_lookup_bindings,      ml_map_bindings,
    ml_predictor_bindings,
};

}  // namespace sardonyx::cpu
