#pragma once

#include <utility>

#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {

/// A product whose panel holds `weights` elements of float16. `widened` is room for as many floats.
inline void multiply_half_panel(PanelProduct& product, int64_t weights, float* widened) {
    const VectorKernels& kernels = vector_kernels();
    product.halves = std::exchange(product.panel, widened);
    if (!kernels.multiply_half_panel(product)) {
        converter(ElementType::kFloat16, ElementType::kFloat32)(product.halves, 1, widened, weights);
        kernels.multiply_panel(product);
    }
}

}  // namespace sardonyx::cpu
