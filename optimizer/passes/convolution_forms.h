#pragma once

#include <algorithm>

#include "graph/ops/products/conv.h"

// The kinds of Conv that fusions look for.

namespace sardonyx {

/// The shape function has checked the weights and the bias only if it has given a shape.
inline bool has_fixed_filters(const Node& node) {
    return node.is("Conv") && !node.provider && product_form(node).weights == WeightFormat::kPlain &&
           node.input(kWeightsInput)->is_constant() && node.input(kWeightsInput)->constant().element_count() > 0 &&
           node.output()->facts.rank() == 4;
}

/// Whether each output pixel is a product with the input pixel at its place.
inline bool is_pointwise_with_fixed_filters(const Node& node) {
    if (!has_fixed_filters(node)) {
        return false;
    }
    const auto lists_only = [](const Integers& list, int64_t value) {
        return std::ranges::count(list, value) == std::ssize(list);
    };
    const ConvParameters& conv = conv_parameters(node);
    const Facts& filters = node.input(kWeightsInput)->facts;
    return filters.dim(2) == 1 && filters.dim(3) == 1 && filters.dim(1) * conv.groups == node.input(0)->facts.dim(1) &&
           conv.groups == 1 && lists_only(conv.window.strides, 1) && lists_only(conv.window.pads, 0);
}

}  // namespace sardonyx
