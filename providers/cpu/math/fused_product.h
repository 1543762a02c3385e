#pragma once

#include <functional>

#include "kernels/cpu/conv/convolution.h"
#include "providers/kernel.h"

namespace sardonyx::cpu {

/// Of a node whose first inputs are the data and the filters.
ConvolutionShape convolution_shape(const Signature& signature);

/// How a fused product needs its residual or its gate to lie.
Access residual_access(const Node& node);

/// A convolution or matrix product of any type, which has yet to be given its node's epilogue.
struct BareProduct {
    Geometry result;  ///< Before any residual broadcasts it.
    std::function<void(const Operands&, void* output, const Epilogue&)> multiply;
    size_t scratch_size = 0;
    bool may_overwrite_residual = true;
};

/// A residual that does not lie like the product is added in a pass of its own.
Routine with_epilogue(const Signature& signature, BareProduct product, const UnaryFunction& activation);

/// A float32 convolution or matrix product that is prepared for its shapes.
struct PreparedProduct {
    Geometry result;  ///< Before any residual broadcasts it.
    std::function<void(const GemmOperands&, std::byte* scratch, ThreadPool&)> run;
    size_t scratch_size = 0;
    bool may_overwrite_residual = true;

    /// The right operand, if it was packed at load. Otherwise each run packs it, with these two.
    const float* packed_weights = nullptr;
    int64_t packed_size = 0;
    std::function<void(const void* elements, float* packed, ThreadPool&)> pack;
};

/// Adds packing at run time, and the epilogue.
Routine product_routine(const Signature& signature, PreparedProduct product, const UnaryFunction& activation);

}  // namespace sardonyx::cpu
