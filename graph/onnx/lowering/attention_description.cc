#include "graph/onnx/lowering/attention_description.h"

#include <array>
#include <cmath>

#include "core/fail.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/nn/position_mask.h"

namespace sardonyx {
namespace {

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

/// Where query heads share keys and values, the axis of heads is split in two: [shared heads, group]. Keys and values
/// broadcast along the second, so they are never repeated in memory.
class AttentionSpeller {
public:
    AttentionSpeller(const AttentionDescription& description, Builder& builder)
        : description_(description),
          builder_(builder),
          spell_(builder),
          is_grouped_(description.keys->facts.dim(1) != description.queries->facts.dim(1) &&
                      description.keys->facts.dim(1) != 1) {}

    SpelledAttention spell() {
        Edge* scaled = scaled_products();
        Edge* capped = soft_capped(scaled);
        Edge* placement = placement_bias();
        Edge* bias = total_bias(with_padding_hidden(placement), scaled->facts.type);
        Edge* hidden = bias != nullptr ? is_minus_infinity(bias) : nullptr;
        Edge* masked = hidden != nullptr ? masked_scores(capped, bias, hidden) : capped;
        Edge* probabilities = probabilities_from(masked);

        const ElementType type = description_.queries->facts.type;
        Edge* result = weighted_values(probabilities, hidden);
        SpelledAttention spelled{builder_.cast(ungrouped(result, description_.values, 3), type), nullptr};
        if (!description_.wanted_scores) {
            return spelled;
        }
        Edge* scores =
            std::array{scaled, capped, masked, probabilities}[static_cast<size_t>(*description_.wanted_scores)];
        if (description_.wanted_scores == ScoreStage::kProbabilities && hidden != nullptr) {
            scores = replaced_where(hidden, 0, scores);
        } else if (description_.wanted_scores == ScoreStage::kMasked && description_.hidden_score &&
                   placement != nullptr) {
            scores = plus(capped, total_bias(placement, capped->facts.type));
            scores = replaced_where(is_minus_infinity(grouped_bias(placement)), *description_.hidden_score, scores);
        }
        spelled.scores = builder_.cast(ungrouped(scores, description_.keys, 2), type);
        return spelled;
    }

private:
    /// Either may be null.
    Edge* plus(Edge* left, Edge* right) {
        if (left == nullptr || right == nullptr) {
            return left != nullptr ? left : right;
        }
        return builder_.add("Add", {left, right});
    }

    Edge* is_minus_infinity(Edge* edge) { return builder_.add("IsInf", {edge}, {{"detect_positive", 0}}); }

    Edge* replaced_where(Edge* condition, double number, Edge* edge) {
        return builder_.add("Where", {condition, builder_.scalar(number, edge), edge});
    }

    /// Each node on the scores is then a pass over them.
    [[nodiscard]] bool never_fuses() const { return description_.softcap > 0 || description_.sinks != nullptr; }

    Edge* query_size(int64_t axis) { return spell_.size_of(description_.queries, axis); }

    /// For a tensor of four axes that has every query head.
    Edge* grouped(Edge* edge) {
        if (!is_grouped_) {
            return edge;
        }
        Edge* shared_heads = spell_.size_of(description_.keys, 1);
        Edge* group = builder_.add("Div", {query_size(1), shared_heads});
        return spell_.reshape(
            edge, {spell_.size_of(edge, 0), shared_heads, group, spell_.size_of(edge, 2), spell_.size_of(edge, 3)});
    }

    /// The last axis is as long as `axis` of `like`. Reading the shape of the scores would keep them from fusing.
    Edge* ungrouped(Edge* edge, Edge* like, int64_t axis) {
        return is_grouped_
                   ? spell_.reshape(edge, {query_size(0), query_size(1), query_size(2), spell_.size_of(like, axis)})
                   : edge;
    }

    /// For a tensor that is the same for all heads of a group.
    Edge* shared(Edge* edge) { return is_grouped_ ? spell_.unsqueeze(edge, {-3}) : edge; }

    Edge* grouped_bias(Edge* bias) {
        if (!is_grouped_ || bias->facts.rank().value_or(4) <= 2) {
            return bias;
        }
        if (bias->facts.dim(-3) == 1) {
            return shared(bias);
        }
        return grouped(
            builder_.add("Expand", {bias, spell_.joined({spell_.size(1), query_size(1), builder_.integers({1, 1})})}));
    }

    Edge* scaled_products() {
        Edge* queries = grouped(spell_.widened(description_.queries));
        Edge* keys = shared(builder_.transpose(spell_.widened(description_.keys), {0, 1, 3, 2}));
        const Dim head_size = description_.queries->facts.dim(3);
        if (description_.scale || head_size.is_constant()) {
            const double scale =
                description_.scale ? *description_.scale : 1 / std::sqrt(static_cast<double>(head_size.value()));
            Edge* factor = builder_.scalar(scale, queries);
            return never_fuses() ? builder_.add("MatMul", {builder_.add("Mul", {queries, factor}), keys})
                                 : builder_.add("Mul", {builder_.add("MatMul", {queries, keys}), factor});
        }
        // The fused operator takes only a constant scale, so a computed one goes on the queries.
        Edge* root = builder_.add("Sqrt", {builder_.cast(query_size(3), queries->facts.type)});
        return builder_.add("MatMul", {builder_.add("Div", {queries, root}), keys});
    }

    Edge* soft_capped(Edge* scores) {
        if (description_.softcap <= 0) {
            return scores;
        }
        Edge* cap = builder_.scalar(description_.softcap, scores);
        Edge* inverse = builder_.scalar(1 / static_cast<double>(description_.softcap), scores);
        return builder_.add("Mul", {builder_.add("Tanh", {builder_.add("Mul", {scores, inverse})}), cap});
    }

    /// The float32 bias that follows from where keys stand and which of them are padding, or null.
    Edge* placement_bias() {
        const bool has_window = description_.window.is_bounded();
        if (!has_window && description_.key_bounds == nullptr) {
            return description_.padding;
        }
        Edge* sizes = spell_.joined({query_size(0), query_size(2), spell_.size_of(description_.keys, 2)});
        Attributes attributes = attributes_of(description_.window);
        attributes.set("padding_bias", description_.padding_bias);
        Edge* mask = builder_.add("PositionMask",
                                  {sizes, has_window ? description_.first_positions : nullptr, description_.key_bounds},
                                  attributes);
        return plus(description_.padding, mask);
    }

    /// A query that sees only padding attends to that, as the finite bias has it.
    Edge* with_padding_hidden(Edge* placement) {
        const bool has_padding = description_.padding != nullptr || description_.key_bounds != nullptr;
        if (!has_padding || std::isinf(description_.padding_bias) || description_.padding_bias > kUsualPaddingBias) {
            return placement;
        }
        Edge* best = builder_.add("ReduceMax", {placement, spell_.size(-1)});
        return replaced_where(builder_.add("Less", {placement, best}), kMinusInfinity, placement);
    }

    Edge* total_bias(Edge* placement, ElementType type) {
        Edge* total = placement != nullptr ? builder_.cast(placement, type) : nullptr;
        for (Edge* bias : description_.biases) {
            require(bias->facts.rank().value_or(4) <= 4, "the mask {} has more than four axes", to_string(bias->facts));
            total = plus(total, builder_.cast(bias, type));
        }
        return total != nullptr ? grouped_bias(total) : nullptr;
    }

    /// A sum alone would turn the score of a hidden key that is not finite into NaN.
    Edge* masked_scores(Edge* scores, Edge* bias, Edge* hidden) {
        const bool only_hides = description_.biases.empty() && std::isinf(description_.padding_bias);
        return builder_.add("Where", {hidden, bias, only_hides && never_fuses() ? scores : plus(scores, bias)});
    }

    Edge* weighted_values(Edge* probabilities, Edge* hidden) {
        Edge* values = shared(spell_.widened(description_.values));
        Edge* weights = builder_.cast(probabilities, values->facts.type);
        Edge* product = builder_.add("MatMul", {weights, values});
        return hidden != nullptr ? builder_.add("SkipHiddenValues", {product, weights, values, hidden}) : product;
    }

    Edge* modified(Edge* scores, const std::function<Edge*(Edge*)>& modify) {
        return modify ? grouped(modify(ungrouped(scores, description_.keys, 2))) : scores;
    }

    Edge* softmax_with_sinks(Edge* scores) {
        Edge* sinks = spell_.reshape(builder_.cast(description_.sinks, scores->facts.type),
                                     {query_size(1), builder_.integers({1, 1})});
        Edge* column = builder_.add(
            "Expand", {sinks, spell_.joined({query_size(0), query_size(1), query_size(2), spell_.size(1)})});
        Edge* shares = spell_.standard("Softmax", {spell_.joined({scores, grouped(column)}, -1)});
        return spell_.slice(shares, -1, spell_.size(0), spell_.size(-1));
    }

    Edge* probabilities_from(Edge* scores) {
        scores = builder_.cast(scores, description_.softmax_type.value_or(scores->facts.type));
        scores = modified(scores, description_.modify_scores);
        Edge* probabilities =
            description_.sinks != nullptr ? softmax_with_sinks(scores) : spell_.standard("Softmax", {scores});
        return modified(probabilities, description_.modify_probabilities);
    }

    const AttentionDescription& description_;
    Builder& builder_;
    SequenceSpeller spell_;
    bool is_grouped_;
};

}  // namespace

SpelledAttention spell_attention(const AttentionDescription& description, Builder& builder) {
    for (const Edge* operand : {description.queries, description.keys, description.values}) {
        require(is_float(operand->facts.type) && operand->facts.rank().value_or(4) == 4,
                "queries, keys and values must be floats with four axes, not {}", to_string(operand->facts));
    }
    return AttentionSpeller(description, builder).spell();
}

}  // namespace sardonyx
