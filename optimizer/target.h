#pragma once

#include <optional>
#include <string_view>

#include "graph/graph.h"
#include "graph/ops/products/product_form.h"

namespace sardonyx {

/// What the optimiser needs to know of the provider that will run a graph.
class Target {
public:
    virtual ~Target() = default;

    /// The type in which to compute a node whose data has the given type. If it is another, casts are added.
    [[nodiscard]] virtual ElementType working_type(const Node& node, ElementType type) const = 0;

    /// Whether a fusion may produce this operator.
    [[nodiscard]] virtual bool wants_fused(std::string_view op, ElementType type) const = 0;

    /// Whether a fusion may give a MatMul or a Conv weights of this format.
    [[nodiscard]] virtual bool wants_weights(WeightFormat /*format*/) const { return false; }

    /// Whether a fusion may give a MatMul or a Conv this epilogue, or an ElementwiseChain these steps.
    [[nodiscard]] virtual bool wants_program(std::string_view /*op*/, const ElementwiseProgram& /*program*/) const {
        return false;
    }

    /// Whether Attention may take in the nodes that join a past to its keys and values.
    [[nodiscard]] virtual bool wants_growing_caches() const { return false; }

    /// Whether products of the same data should become one, whose parts are then read through strides.
    [[nodiscard]] virtual bool wants_merged_products() const { return false; }

    /// Whether it pays, unasked, to read a mask on the host and then compute a number of rows that changes with it.
    [[nodiscard]] virtual bool wants_packed_tokens() const { return false; }

    /// The layout in which a node writes its output, or nothing if it can write any.
    [[nodiscard]] virtual std::optional<Layout> fixed_layout(const Node& node, size_t rank) const = 0;
};

}  // namespace sardonyx
