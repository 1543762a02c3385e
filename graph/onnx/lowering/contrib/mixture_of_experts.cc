// MoE and QMoE. Each token picks a few experts, and GroupedMatMul reads no others:
//
//     router -> TopK -> picks, shares
//     tokens -> GroupedMatMul -> activation -> GroupedMatMul -> times the shares -> sum over the picks

#include <algorithm>
#include <bit>
#include <limits>

#include "core/fail.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/math/ordering.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/products/matmul.h"

namespace sardonyx {
namespace {

/// Where a node has the inputs of one of an expert's three products.
struct Projection {
    size_t weights;
    size_t bias;
    size_t scales;
    size_t zero_points;
    std::string_view bits_attribute;
};

constexpr std::array kFloatProjections{Projection{2, 3}, Projection{4, 5}, Projection{6, 7}};
constexpr std::array kQuantizedProjections{Projection{2, 4, 3, 11, "fc1_expert_weight_bits"},
                                           Projection{5, 7, 6, 12, "fc2_expert_weight_bits"},
                                           Projection{8, 10, 9, 13, "fc3_expert_weight_bits"}};
constexpr size_t kSharesInput = 14;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Both are [tokens, picks].
struct Routing {
    Edge* picks;
    Edge* shares;
};

class MixtureSpeller {
public:
    MixtureSpeller(const SourceNode& node, Builder& builder)
        : node_(node),
          builder_(builder),
          spell_(builder),
          is_quantized_(node.op == "QMoE"),
          projections_(is_quantized_ ? kQuantizedProjections : kFloatProjections) {}

    Outputs spell() {
        Edge* given = node_.input(0);
        require(is_float(given->facts.type), "the input cannot be {}", type_name(given->facts.type));
        if (is_quantized_) {
            refuse_other_codes();
        }
        Edge* width = spell_.size_of(given, -1);
        Edge* tokens = spell_.reshape(spell_.widened(given), {spell_.size(-1), width});
        const auto [picks, shares] = route(spell_.widened(node_.input(1)));
        Edge* hidden = activated(tokens, picks);
        hidden = spell_.reshape(hidden, {spell_.size(-1), spell_.size_of(hidden, 2)});
        Edge* results = project(projections_[1], hidden, builder_.reshape(picks, builder_.integers({-1, 1})));
        results = spell_.reshape(results, {builder_.add("Shape", {picks}), width});
        Edge* weighted = builder_.add("Mul", {results, spell_.unsqueeze(shares, {2})});
        Edge* sums = builder_.add("ReduceSum", {weighted, spell_.size(1)}, ReduceParameters());
        return {builder_.cast(builder_.reshape(sums, builder_.add("Shape", {given})), given->facts.type)};
    }

private:
    void refuse_other_codes() const {
        const bool has_float_scales =
            std::any_of(node_.inputs.begin() + std::min<std::ptrdiff_t>(kSharesInput + 1, std::ssize(node_.inputs)),
                        node_.inputs.end(), [](const Edge* input) { return input != nullptr; });
        if (const std::string_view kind = node_.attributes.text("quant_type", "int");
            kind != "int" || has_float_scales) {
            fail(ErrorCode::kNotImplemented,
                 "only integer weights are supported, not those of a quant_type '{}' or with global scales", kind);
        }
        // The attribute's default leaves the layout to the provider, so only the shapes tell.
        const Facts& first = node_.input(projections_[0].weights)->facts;
        const Facts& second = node_.input(projections_[1].weights)->facts;
        if (node_.attributes.integer("weights_prepacked", -1) > 0 ||
            differ(first.dim(2) * 8, second.dim(1) * bits_of(projections_[0]))) {
            fail(ErrorCode::kNotImplemented,
                 "the weights are not [experts, columns, depth]: if they are prepacked for a GPU, "
                 "export them with qmoe_weights_prepacked=0");
        }
    }

    [[nodiscard]] int64_t bits_of(const Projection& projection) const {
        const int64_t bits =
            node_.attributes.integer(projection.bits_attribute, node_.attributes.integer("expert_weight_bits", 4));
        if (bits != 2 && bits != 4 && bits != 8) {
            fail(ErrorCode::kNotImplemented, "experts of {} bits are not supported", bits);
        }
        return bits;
    }

    Routing top(Edge* scores, int64_t count) {
        const Node& best = builder_.add_node("TopK", {scores, spell_.size(count)}, TopKParameters(), 2);
        return {best.outputs()[1], best.outputs()[0]};
    }

    Edge* picked(Edge* numbers, Edge* picks) { return builder_.add("GatherElements", {numbers, picks}, AlongAxis(1)); }
    Edge* softmax(Edge* scores) { return builder_.add("Softmax", {scores}, AlongAxis(-1)); }

    Routing route(Edge* scores) {
        const int64_t count = node_.attributes.has("k") ? count_attribute(node_, "k") : 1;
        const bool normalizes = node_.attributes.flag("normalize_routing_weights");
        if (node_.attributes.flag("use_sparse_mixer")) {
            require(count == 2, "the sparse mixer picks 2 experts, not {}", count);
            return mix_sparsely(scores);
        }
        const auto [picks, best] = top(scores, count);
        if (node_.optional_input(kSharesInput) == nullptr) {
            return {picks, normalizes ? softmax(best) : picked(softmax(scores), picks)};
        }
        Edge* shares = picked(spell_.widened(node_.input(kSharesInput)), picks);
        Edge* total = builder_.add("ReduceSum", {shares, spell_.size(1)}, ReduceParameters());
        return {picks, normalizes ? builder_.add("Div", {shares, total}) : shares};
    }

    /// Phi-3.5-MoE's routing. Each pick's share is its probability among the remaining experts that come close to it.
    Routing mix_sparsely(Edge* scores) {
        constexpr double kRelativeDistance = 0.02;
        Edge* hidden = builder_.scalar(-kInfinity, scores);
        std::vector<Edge*> picks;
        std::vector<Edge*> shares;
        for (Edge* remaining = scores; picks.size() < 2;) {
            const auto [pick, best] = top(remaining, 1);
            Edge* magnitudes = builder_.add("Max", {builder_.add("Abs", {scores}), best});
            Edge* distances = builder_.add("Div", {builder_.add("Sub", {best, scores}), magnitudes});
            Edge* is_far = builder_.add("Greater", {distances, builder_.scalar(kRelativeDistance, scores)});
            picks.push_back(pick);
            shares.push_back(picked(softmax(builder_.add("Where", {is_far, hidden, remaining})), pick));
            Edge* is_picked = builder_.add("Equal", {spell_.range(spell_.size_of(scores, 1)), pick});
            remaining = builder_.add("Where", {is_picked, hidden, remaining});
        }
        return {spell_.joined(picks, 1), spell_.joined(shares, 1)};
    }

    /// The gate and what it multiplies, which may be null.
    std::pair<Edge*, Edge*> first_products(Edge* tokens, Edge* picks, bool is_gated) {
        const int64_t fusion = node_.attributes.integer("swiglu_fusion", 0);
        require(fusion >= 0 && fusion <= 2, "attribute 'swiglu_fusion' cannot be {}", fusion);
        Edge* first = project(projections_[0], tokens, picks);
        if (node_.optional_input(projections_[2].weights) != nullptr) {
            return {first, project(projections_[2], tokens, picks)};
        }
        if (!is_gated) {
            return {first, nullptr};
        }
        // Files from before the attribute existed alternate the two.
        if (fusion != 2) {
            return spell_.alternate_elements(first);
        }
        Edge* half = builder_.add("Div", {spell_.size_of(first, 2), spell_.size(2)});
        return {spell_.slice(first, 2, spell_.size(0), half), spell_.slice(first, 2, half, spell_.size_of(first, 2))};
    }

    Edge* activated(Edge* tokens, Edge* picks) {
        const std::string_view name = node_.attributes.text("activation_type", "relu");
        const auto [gate, linear] = first_products(tokens, picks, name == "swiglu" || name == "geglu");
        if (name == "swiglu") {
            return swiglu(gate, linear);
        }
        Edge* result = gate;
        if (name == "relu" || name == "relu2") {
            result = builder_.add("Relu", {gate});
            result = name == "relu2" ? builder_.add("Mul", {result, result}) : result;
        } else if (name == "gelu" || name == "geglu") {
            result = spell_.standard("Gelu", {gate}, {{"approximate", std::string("tanh")}});
        } else if (name == "silu") {
            result = builder_.add("Swish", {gate});
        } else {
            require(name == "identity", "attribute 'activation_type' cannot be '{}'", name);
        }
        return linear != nullptr ? builder_.add("Mul", {result, linear}) : result;
    }

    Edge* swiglu(Edge* gate, Edge* linear) {
        const Attributes& attributes = node_.attributes;
        const double limit = attributes.real("swiglu_limit", std::numeric_limits<float>::infinity());
        const auto clipped = [&](Edge* numbers, double low) {
            return limit == kInfinity
                       ? numbers
                       : spell_.standard("Clip", {numbers, builder_.scalar(low, gate), builder_.scalar(limit, gate)});
        };
        const auto swish = [&](Edge* numbers) {
            return spell_.standard("Swish", {numbers}, {{"alpha", attributes.real("activation_alpha", 1)}});
        };
        Edge* factor = attributes.flag("swiglu_limit_after_activation") ? clipped(swish(gate), -kInfinity)
                                                                        : swish(clipped(gate, -kInfinity));
        linear = clipped(linear, -limit);
        if (const float beta = attributes.real("activation_beta", 0); beta != 0) {
            linear = builder_.add("Add", {linear, builder_.scalar(beta, linear)});
        }
        return builder_.add("Mul", {factor, linear});
    }

    /// From [rows, depth] to [rows, picks, columns].
    Edge* project(const Projection& projection, Edge* rows, Edge* picks) {
        Edge* weights = node_.input(projection.weights);
        Edge* bias = spell_.widened(node_.optional_input(projection.bias));
        if (!is_quantized_) {
            return builder_.add("GroupedMatMul", {rows, spell_.widened(weights), picks, bias},
                                GroupedMatMulParameters{true});
        }
        constexpr int64_t kInt8Accuracy = 4;
        constexpr int64_t kLongestBlock = 128;
        GroupedBlocksParameters blocks{
            .bits = bits_of(projection),
            .block_size = node_.attributes.integer("block_size", 0),
            .may_quantize_data = node_.attributes.integer("accuracy_level", 0) == kInt8Accuracy};
        Edge* scales = node_.input(projection.scales);
        Edge* zero_points = node_.optional_input(projection.zero_points);
        if (blocks.block_size <= 0) {
            // Each column's scale and zero point are repeated for blocks that divide the depth.
            const Dim depth = weights->facts.dim(2) * (8 / blocks.bits);
            const auto known = static_cast<std::uint64_t>(depth.value() | (depth.is_constant() ? kLongestBlock : 16));
            blocks.block_size = std::max<int64_t>(int64_t{1} << std::countr_zero(known), 16);
            Edge* count = builder_.add("Div", {spell_.size_of(rows, 1), spell_.size(blocks.block_size)});
            Edge* each_column = spell_.joined({spell_.size_of(weights, 0), spell_.size_of(weights, 1), spell_.size(1)});
            scales = builder_.add("Expand", {builder_.reshape(scales, each_column), count});
            zero_points =
                zero_points != nullptr ? repeated_zero_points(zero_points, each_column, count, blocks.bits) : nullptr;
        }
        return builder_.add("GroupedBlockMatMul", {rows, weights, picks, bias, scales, zero_points}, blocks);
    }

    /// From codes that are packed along the columns to those that are packed along each column's blocks.
    Edge* repeated_zero_points(Edge* packed, Edge* each_column, Edge* blocks, int64_t bits) {
        Edge* columns = spell_.slice(each_column, 0, spell_.size(1), spell_.size(2));
        Edge* codes =
            builder_.reshape(spell_.slice(spell_.unpacked(packed, bits), 1, spell_.size(0), columns), each_column);
        const int64_t in_every_field = 255 / ((1 << bits) - 1);
        Edge* bytes = builder_.add("Mul", {codes, builder_.scalar(static_cast<double>(in_every_field), codes)});
        Edge* count =
            builder_.add("Div", {builder_.add("Add", {blocks, spell_.size(8 / bits - 1)}), spell_.size(8 / bits)});
        return builder_.add("Expand", {bytes, count});
    }

    const SourceNode& node_;
    Builder& builder_;
    SequenceSpeller spell_;
    bool is_quantized_;
    const std::array<Projection, 3>& projections_;
};

Outputs mixture_of_experts(const SourceNode& node, Builder& builder) {
    return MixtureSpeller(node, builder).spell();
}

/// It adds a shared expert's result to the mixture's.
Outputs gated_add(const SourceNode& node, Builder& builder) {
    Edge* gate = node.input(2);
    if (Edge* weights = node.optional_input(3)) {
        gate = builder.add("Sigmoid", {builder.add("MatMul", {gate, weights})});
    }
    return {builder.add("Add", {node.input(0), builder.add("Mul", {node.input(1), gate})})};
}

}  // namespace

std::vector<Lowering> mixture_lowerings() {
    return {
        {"MoE", mixture_of_experts, kContribDomain},
        {"QMoE", mixture_of_experts, kContribDomain},
        {"GatedAdd", gated_add, kContribDomain},
    };
}

}  // namespace sardonyx
