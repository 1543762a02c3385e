#pragma once

#include <functional>

#include "kernels/cpu/product.h"
#include "providers/kernel.h"

namespace sardonyx::cpu {

/// A float32 convolution or matrix product that is prepared for its shapes.
struct PreparedProduct {
    Geometry result;  ///< Before any residual broadcasts it.
    std::function<void(const ProductOperands&, std::byte* scratch, ThreadPool&)> run;
    size_t scratch_size = 0;
    bool may_overwrite_residual = true;

    /// The right operand, if it was packed at load. Otherwise each run packs it, with these two.
    const float* packed_weights = nullptr;
    int64_t packed_size = 0;
    std::function<void(const void* elements, float* packed, ThreadPool&)> pack;
};

/// Adds what such products have in common: packing at run time, and the epilogue. A residual that does not lie like
/// the product is added in a pass of its own.
Routine product_routine(const Signature& signature, const PreparedProduct& product, const UnaryFunction& activation);

}  // namespace sardonyx::cpu
