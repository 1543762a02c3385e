#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "graph/builder.h"
#include "graph/ops/products/product_form.h"

// What the fusions of products share: each replaces a MatMul or a Conv with one that differs in an input or in its
// form.

namespace sardonyx {

inline std::vector<Edge*> inputs_with(const Node& product, size_t index, Edge* input) {
    std::vector<Edge*> inputs = product.inputs();
    inputs.resize(std::max(inputs.size(), index + 1));
    inputs[index] = input;
    return inputs;
}

inline ElementwiseProgram epilogue_with(const Node& product, const ElementwiseStep& step) {
    ElementwiseProgram epilogue = product_form(product).epilogue;
    epilogue.push_back(step);
    return epilogue;
}

/// `operand` is what a binary step reads.
inline Edge* add_with_step(const Node& product, const ElementwiseStep& step, Edge* operand, Builder& builder) {
    return builder.add(product.op().name,
                       operand != nullptr ? inputs_with(product, kEpilogueInput, operand) : product.inputs(),
                       with_form(product, {product_form(product).weights, epilogue_with(product, step)}));
}

inline Edge* add_with_weights(const Node& product, WeightFormat format, std::vector<Edge*> inputs, Builder& builder) {
    return builder.add(product.op().name, std::move(inputs),
                       with_form(product, {format, product_form(product).epilogue}));
}

}  // namespace sardonyx
