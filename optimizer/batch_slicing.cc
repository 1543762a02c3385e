#include "optimizer/batch_slicing.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/tensor/element_traits.h"
#include "graph/ops/nn/resizing.h"
#include "graph/ops/products/conv.h"
#include "optimizer/passes/independent_axes.h"

namespace sardonyx {
namespace {

/// These cannot mix images if they keep the first axis, and all their computed inputs have one rank.
constexpr auto kImageOperators = std::to_array<std::string_view>(
    {"Conv", kPointwiseConvOperator, kExpandedDepthwiseOperator, "ConvTranspose", "MaxPool", "AveragePool",
     "GlobalAveragePool", "GlobalMaxPool", "GroupNormalization", "QuantizedAdd", "QuantizedMul", "ReduceSum",
     "ReduceMean", "ReduceMax", "Reshape", "Flatten", "Squeeze", "Unsqueeze"});

bool is_computed(const Edge* edge) {
    return edge != nullptr && !edge->is_constant();
}

/// Zero unless the edge has a part of a fixed size for each image.
double bytes_per_image(const Edge& edge, const Dim& batch) {
    const Facts& facts = edge.facts;
    if (!facts.shape || facts.dim(0) != batch || !is_computable(facts.type)) {
        return 0;
    }
    return static_cast<double>(product(facts.shape->from(1)).value()) * static_cast<double>(element_size(facts.type));
}

bool is_image_operator(const Node& node) {
    if (node.is("Resize")) {
        // These two move the positions even of an axis that keeps its size.
        const CoordinateMapping mapping = node.parameters.as<ResizeParameters>().mapping;
        return mapping != CoordinateMapping::kCrop && mapping != CoordinateMapping::kTfHalfPixel;
    }
    const bool has_computed_filters = node.op().name.starts_with("Conv") && is_computed(node.input(kWeightsInput));
    return std::ranges::count(kImageOperators, node.op().name) > 0 && !has_computed_filters;
}

bool keeps_images_apart(const Node& node) {
    const std::optional<InputAxes> axes = independent_axes(node, 0, SizeMatch::kEqual);
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        const Edge* input = node.input(index);
        const bool is_along_batch = axes && (*axes)[index] == size_t{0};
        if (is_computed(input) && !is_along_batch &&
            !(is_image_operator(node) && input->facts.rank() == node.input(0)->facts.rank())) {
            return false;
        }
    }
    return true;
}

}  // namespace

std::optional<int64_t> choose_batch_slice(const Graph& graph, size_t cache_size) {
    const Dim batch = graph.inputs().size() == 1 ? graph.inputs().front()->facts.dim(0) : Dim();
    const auto is_batched = [&](const Edge* edge) { return bytes_per_image(*edge, batch) > 0; };
    if (batch.is_unknown() || batch.is_fixed() || !is_batched(graph.inputs().front()) ||
        !std::ranges::all_of(graph.outputs(), is_batched)) {
        return std::nullopt;
    }
    double weights = 0;
    double convolved = 0;
    double largest = 0;
    for (const Node& node : graph.nodes()) {
        if (!std::ranges::all_of(node.outputs(), is_batched) || !keeps_images_apart(node)) {
            return std::nullopt;
        }
        for (const Edge* input : node.inputs()) {
            weights +=
                input != nullptr && input->is_constant() ? static_cast<double>(input->constant().byte_size()) : 0;
        }
        const double written = bytes_per_image(*node.output(), batch);
        convolved += node.op().name.ends_with("Conv") ? written : 0;
        largest = std::max(largest, written);
    }
    if (convolved == 0) {
        return std::nullopt;
    }
    // Each slice reads all the weights again. They should be no more than the images that then stay in the cache.
    const double least = std::ceil(weights / convolved);
    return static_cast<int64_t>(std::max({1.0, least, static_cast<double>(cache_size) / (2 * largest)}));
}

}  // namespace sardonyx
