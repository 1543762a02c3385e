#include "quantization/rounding/outlier_factors.h"

#include <algorithm>
#include <cmath>

#include "quantization/rounding/value_statistics.h"

namespace sardonyx::quantization {
namespace {

/// Smaller ones do not pay for the node that divides.
constexpr float kLeastUsefulFactor = 1.25F;

const proto::Node* producer_of(const std::string& value, const proto::Graph& graph) {
    const auto makes_it = [&](const proto::Node& node) { return node.output_size() > 0 && node.output(0) == value; };
    const auto found = std::ranges::find_if(graph.node(), makes_it);
    return found != graph.node().end() ? &*found : nullptr;
}

/// Of a normalisation that is one node, or that ends in a Mul and an Add.
std::vector<std::string> operands_of_normalization(const proto::Node& last, const proto::Graph& graph) {
    std::vector<std::string> operands(last.input().begin(), last.input().end());
    if (is_standard(last, "LayerNormalization") || is_standard(last, "RMSNormalization")) {
        return operands;
    }
    if (!is_standard(last, "Add")) {
        return {};
    }
    for (const std::string& term : last.input()) {
        if (const proto::Node* scaling = producer_of(term, graph); scaling != nullptr && is_standard(*scaling, "Mul")) {
            operands.insert(operands.end(), scaling->input().begin(), scaling->input().end());
            return operands;
        }
    }
    return {};
}

}  // namespace

std::vector<float> outlier_factors(const Layer& product, const SourceModel& source) {
    const proto::Node* last = producer_of(product.nodes.front()->input(0), source.graph());
    if (product.kind != Layer::Kind::kProduct || product.nodes.size() != 1 || last == nullptr) {
        return {};
    }
    std::vector<float> sizes(product.depth());
    for (const std::string& operand : operands_of_normalization(*last, source.graph())) {
        if (const Tensor* vector = source.constant(operand);
            vector != nullptr && vector->element_count() == sizes.size()) {
            const Tensor numbers = as_float32(*vector);
            std::ranges::transform(sizes, numbers.values<float>(), sizes.begin(),
                                   [](float size, float number) { return std::hypot(size, number); });
        }
    }
    if (!std::ranges::all_of(sizes, [](float size) { return std::isfinite(size); })) {
        return {};
    }
    std::vector<float> ordered = sizes;
    std::ranges::sort(ordered);
    const float usual = ordered[ordered.size() / 2];
    // The square root shares each outlier evenly between the data and the weights.
    const auto factor_of = [usual](float size) { return std::clamp(std::sqrt(size / usual), 1.0F, 16.0F); };
    if (usual == 0 || factor_of(ordered.back()) < kLeastUsefulFactor) {
        return {};
    }
    std::ranges::transform(sizes, sizes.begin(), factor_of);
    return sizes;
}

}  // namespace sardonyx::quantization
