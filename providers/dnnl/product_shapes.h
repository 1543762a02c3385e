#pragma once

#include "graph/ops/products/conv.h"
#include "graph/ops/products/matmul.h"
#include "providers/dnnl/primitive.h"

// Matrix products and convolutions, of floats or of 8-bit codes, in oneDNN's terms.

namespace sardonyx::onednn {

inline bool is_matrix_product(const Node& node) {
    return node.is("MatMul");
}

inline bool is_quantized(const Node& node) {
    return product_form(node).weights == WeightFormat::kInt8;
}

/// The shape before any residual is added, which may be smaller than the output's.
std::optional<Dims> shape_without_residual(const Inference& call);

/// The weights as the model holds them.
MemoryDescription plain_weights(const Inference& call);

/// For weights that lie in a given way.
Choice choose_product(const Inference& call, const MemoryDescription& weights);

/// With the weights in the layout that oneDNN likes best.
Choice choose_product(const Inference& call);

}  // namespace sardonyx::onednn
