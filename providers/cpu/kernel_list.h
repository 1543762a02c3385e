#pragma once

#include <array>
#include <vector>

#include "providers/cpu/kernel_entry.h"
#include "providers/cpu/products/float32_product.h"

// Every table of kernels.

namespace sardonyx::cpu {

// These depend on the options of the provider.
std::vector<KernelEntry> matmul_entries(Float32Product product);
std::vector<KernelEntry> convolution_entries(Float32Product product, Convolutions convolutions);

std::vector<KernelEntry> attention_entries();
std::vector<KernelEntry> conversion_entries();
std::vector<KernelEntry> decoding_entries();
std::vector<KernelEntry> elementwise_entries();
std::vector<KernelEntry> generating_entries();
std::vector<KernelEntry> grouped_product_entries();
std::vector<KernelEntry> image_decoding_entries();
std::vector<KernelEntry> live_row_entries();
std::vector<KernelEntry> movement_entries();
std::vector<KernelEntry> normalization_entries();
std::vector<KernelEntry> ordering_entries();
std::vector<KernelEntry> packing_entries();
std::vector<KernelEntry> quantization_entries();
std::vector<KernelEntry> random_entries();
std::vector<KernelEntry> recurrence_entries();
std::vector<KernelEntry> reduction_entries();
std::vector<KernelEntry> resampling_entries();
std::vector<KernelEntry> scattering_entries();
std::vector<KernelEntry> sequence_entries();
std::vector<KernelEntry> signal_entries();
std::vector<KernelEntry> text_entries();
std::vector<KernelEntry> window_entries();
std::vector<KernelEntry> ml_lookup_entries();
std::vector<KernelEntry> ml_predictor_entries();

inline constexpr std::array kKernelFamilies{
    attention_entries,    conversion_entries,      decoding_entries,       elementwise_entries,
    generating_entries,   grouped_product_entries, image_decoding_entries, live_row_entries,
    movement_entries,     normalization_entries,   ordering_entries,       packing_entries,
    quantization_entries, random_entries,          recurrence_entries,     reduction_entries,
    resampling_entries,   scattering_entries,      sequence_entries,       signal_entries,
    text_entries,         window_entries,          ml_lookup_entries,      ml_predictor_entries,
};

}  // namespace sardonyx::cpu
