// Makes one product of those that multiply the same data by constant weights, such as the queries, keys and values of
// attention, or the two halves of a gated MLP. Their results become views.
//
//     x Wq + bq,  x Wk,  x Wv + bv    ->    Split(x [Wq Wk Wv] + [bq 0 bv])

#include <algorithm>
#include <cstring>
#include <optional>
#include <unordered_map>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/products/matmul.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

using Siblings = std::vector<Node*>;

/// So that every view starts at a multiple of 16 bytes.
constexpr int64_t kColumnMultiple = 8;

/// A merged result lives until its last part is read, and every layer of a decoder may project the encoder's output.
constexpr size_t kMostSiblings = 6;

int64_t columns_of(const Node& product) {
    const MatMulParameters& matmul = matmul_parameters(product);
    return matmul.form.has_blocks()
               ? matmul.blocks.columns
               : product.input(kWeightsInput)->constant().shape()[matmul.transposes_weights ? 0 : 1];
}

/// The scales of a dynamically quantised product, which are one number for the data times constants for the weights.
struct DynamicScales {
    Edge* of_data;
    const Edge* of_weights;
};

std::optional<DynamicScales> dynamic_scales(const Node& product) {
    const Edge* scales = product.input(kScalesInput);
    if (product_form(product).weights != WeightFormat::kPackedInt8 || scales == nullptr) {
        return std::nullopt;
    }
    const Node* maker = scales->producer();
    if (maker != nullptr && maker->is("Reshape")) {
        maker = maker->input(0)->producer();
    }
    for (size_t side = 0; maker != nullptr && maker->is("Mul") && side < 2; ++side) {
        Edge* factor = maker->input(side);
        if (!factor->is_constant() && has_one_element(factor) && maker->input(1 - side)->is_constant()) {
            return DynamicScales{factor, maker->input(1 - side)};
        }
    }
    return std::nullopt;
}

/// On its own such a product adds the residual before it rounds, and without another pass.
bool meets_residual(const Node& product) {
    const auto& uses = product.output()->uses();
    return uses.size() == 1 && uses.front().node->is("Add") &&
           !uses.front().node->input(1 - uses.front().input)->is_constant();
}

bool can_merge(const Node& node, const Target& target) {
    // The shape function has checked the weights only if it has given a shape.
    if (!node.is("MatMul") || node.provider || !node.output()->facts.shape || node.output()->is_graph_output()) {
        return false;
    }
    const MatMulParameters& matmul = matmul_parameters(node);
    const Edge& weights = *node.input(kWeightsInput);
    // Products of codes with fixed scales stay apart, so that each can quantise its own result.
    const bool is_dynamic = dynamic_scales(node).has_value();
    const bool has_columns =
        matmul.form.has_blocks()
            ? matmul.blocks.codebook == Codebook::kLinear && node.input(kBlockIndicesInput) == nullptr
            : (matmul.form.weights == WeightFormat::kPlain || is_dynamic) && weights.facts.rank() == 2;
    const auto fixed_end = is_dynamic ? node.inputs().begin() + kScalesInput : node.inputs().end();
    const bool is_fixed = std::all_of(node.inputs().begin() + 1, fixed_end, [](const Edge* input) {
        return input == nullptr || (input->is_constant() && input->constant().byte_size() > 0);
    });
    // Weights that have other readers would be kept twice.
    return has_columns && is_fixed && weights.uses().size() == 1 && matmul.form.epilogue.empty() &&
           !meets_residual(node) && columns_of(node) % kColumnMultiple == 0 &&
           target.wants_fused("MatMul", node.output()->facts.type);
}

MatMulParameters with_columns(const Node& product, int64_t columns) {
    MatMulParameters matmul = matmul_parameters(product);
    matmul.blocks.columns = matmul.form.has_blocks() ? columns : 0;
    return matmul;
}

bool have_same_codes(const Node& one, const Node& other) {
    return one.input(kWeightsInput)->facts.type == other.input(kWeightsInput)->facts.type &&
           one.input(kDataZeroPointInput) == other.input(kDataZeroPointInput) &&
           dynamic_scales(one)->of_data == dynamic_scales(other)->of_data;
}

bool are_alike(const Node& one, const Node& other) {
    const auto lacks_zero_points = [](const Node& node) { return node.input(kWeightZeroPointsInput) == nullptr; };
    return Parameters(with_columns(one, 0)) == Parameters(with_columns(other, 0)) &&
           lacks_zero_points(one) == lacks_zero_points(other) &&
           (!product_form(one).multiplies_codes() || have_same_codes(one, other));
}

/// One input of all the siblings, as `lines` lines that each hold a part of every one. Null if none has that input.
/// Otherwise one that lacks it gets zeros.
Edge* joined(const Siblings& siblings, size_t input, int64_t columns, int64_t lines, Builder& builder) {
    const auto first = std::ranges::find_if(siblings, [&](const Node* node) { return node->input(input) != nullptr; });
    if (first == siblings.end()) {
        return nullptr;
    }
    const Tensor& example = (*first)->input(input)->constant();
    const int64_t per_column = static_cast<int64_t>(example.element_count()) / columns_of(**first);
    const size_t column_bytes = example.byte_size() / static_cast<size_t>(columns_of(**first) * lines);
    Tensor whole(example.type(), {columns * per_column});
    auto* line_start = static_cast<std::byte*>(whole.mutable_data());
    for (const Node* sibling : siblings) {
        const size_t part_bytes = columns_of(*sibling) * column_bytes;
        if (const Edge* part = sibling->input(input)) {
            const auto* source = static_cast<const std::byte*>(part->constant().data());
            for (int64_t line = 0; line < lines; ++line) {
                std::memcpy(line_start + line * columns * column_bytes, source + line * part_bytes, part_bytes);
            }
        }
        line_start += part_bytes;
    }
    if (input == kBiasInput) {
        return builder.constant(whole);
    }
    const MatMulParameters& matmul = matmul_parameters(**first);
    const bool has_columns_first = matmul.form.has_blocks() || matmul.transposes_weights;
    return builder.constant(
        reshaped(whole, has_columns_first ? Shape{columns, per_column} : Shape{per_column, columns}));
}

/// A vector for all the columns, from a constant of each sibling that has one element or one for each column.
Edge* joined_by_column(const Siblings& siblings, const Edge* (*constant_of)(const Node&), Builder& builder) {
    std::vector<double> elements;
    for (const Node* sibling : siblings) {
        const std::vector<double> own = to_doubles(constant_of(*sibling)->constant());
        const size_t end = elements.size() + columns_of(*sibling);
        elements.insert(elements.end(), own.begin(), own.end());
        elements.resize(end, own.front());
    }
    return builder.constant(
        tensor_from_doubles(constant_of(*siblings.front())->facts.type, {std::ssize(elements)}, elements));
}

void join_codings(const Siblings& siblings, ProductInputs& inputs, Builder& builder) {
    const auto scales = [](const Node& node) { return dynamic_scales(node)->of_weights; };
    const auto zero_points = [](const Node& node) -> const Edge* { return node.input(kWeightZeroPointsInput); };
    const Node& first = *siblings.front();
    inputs.scales = builder.add("Mul", {dynamic_scales(first)->of_data, joined_by_column(siblings, scales, builder)});
    inputs.weight_zero_points = joined_by_column(siblings, zero_points, builder);
    inputs.data_zero_point = first.input(kDataZeroPointInput);
}

/// The first of the siblings runs before the others.
void merge(Graph& graph, const Siblings& siblings) {
    Integers widths;
    int64_t columns = 0;
    for (const Node* sibling : siblings) {
        widths.push_back(columns_of(*sibling));
        columns += widths.back();
    }
    Node& first = *siblings.front();
    const MatMulParameters matmul = with_columns(first, columns);
    const bool has_columns_first = matmul.form.has_blocks() || matmul.transposes_weights;
    const int64_t lines = has_columns_first ? 1 : first.input(kWeightsInput)->constant().shape()[0];

    Builder builder(graph, first);
    ProductInputs inputs{.data = first.input(0),
                         .weights = joined(siblings, kWeightsInput, columns, lines, builder),
                         .bias = joined(siblings, kBiasInput, columns, 1, builder)};
    if (matmul.form.multiplies_codes()) {
        join_codings(siblings, inputs, builder);
    } else {
        inputs.scales = joined(siblings, kScalesInput, columns, 1, builder);
        inputs.weight_zero_points = joined(siblings, kWeightZeroPointsInput, columns, 1, builder);
    }
    Edge* product = builder.add("MatMul", inputs.list(), matmul);
    const std::vector<Edge*> views =
        builder.add_node("Split", {product, builder.integers(widths)}, AlongAxis(-1), siblings.size()).outputs();
    for (size_t index = 0; index < siblings.size(); ++index) {
        replace_node(graph, *siblings[index], {views[index]});
    }
}

}  // namespace

void fuse_siblings(Graph& graph, const Target& target, Tally& tally) {
    if (!target.wants_merged_products()) {
        return;
    }
    int& merged = tally["sibling_products"];
    const std::vector<Node*> nodes = graph.snapshot();
    std::unordered_map<const Node*, size_t> positions;
    for (const Node* node : nodes) {
        positions.emplace(node, positions.size());
    }
    for (Node* node : nodes) {
        if (node->is_erased() || !can_merge(*node, target)) {
            continue;
        }
        Siblings siblings;
        for (const Use& use : node->input(0)->uses()) {
            const bool is_original = positions.contains(use.node);
            if (is_original && use.input == 0 && can_merge(*use.node, target) && are_alike(*node, *use.node)) {
                siblings.push_back(use.node);
            }
        }
        if (siblings.size() > 1) {
            // Uses are in no order, and one RoPE for Q and K needs them side by side.
            std::ranges::sort(siblings, {}, [&](const Node* sibling) { return positions.at(sibling); });
            siblings.resize(std::min(siblings.size(), kMostSiblings));
            merge(graph, siblings);
            ++merged;
        }
    }
}

}  // namespace sardonyx
