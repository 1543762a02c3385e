// Attention in plain operators, for what its kernels cannot do and for a provider that has none.

#include <array>
#include <cmath>

#include "graph/onnx/lowering/attention_description.h"
#include "graph/onnx/lowering/sequence_speller.h"

namespace sardonyx {
namespace {

/// Where query heads share keys and values, the axis of heads is split in two: [shared heads, group]. Keys and values
/// broadcast along the second, so they are never repeated in memory.
class AttentionSpeller {
public:
    AttentionSpeller(const AttentionDescription& description, Builder& builder)
        : description_(description),
          parameters_(description.parameters),
          builder_(builder),
          spell_(builder),
          is_grouped_(description.keys->facts.dim(1) != description.queries->facts.dim(1) &&
                      description.keys->facts.dim(1) != 1) {}

    AttentionOutputs spell() {
        Edge* scaled = scaled_products();
        Edge* capped = soft_capped(scaled);
        Edge* placement = placement_bias(capped);
        Edge* bias = total_bias(with_padding_hidden(placement), capped->facts.type);
        Edge* hidden = bias != nullptr ? is_minus_infinity(bias) : nullptr;
        // A sum alone would turn the score of a hidden key that is not finite into NaN.
        Edge* masked = bias != nullptr ? builder_.add("Where", {hidden, bias, joined_by("Add", capped, bias)}) : capped;
        Edge* probabilities = probabilities_from(masked);
        probabilities = hidden != nullptr ? replaced_where(hidden, 0, probabilities) : probabilities;

        const ElementType type = description_.queries->facts.type;
        Edge* sums = weighted_values(probabilities, hidden != nullptr);
        Edge* result = builder_.cast(ungrouped(sums, description_.values, 3), type);
        if (!description_.wanted_scores) {
            return {result, nullptr};
        }
        Edge* scores =
            std::array{scaled, capped, masked, probabilities}[static_cast<size_t>(*description_.wanted_scores)];
        if (description_.wanted_scores == ScoreStage::kMasked && description_.hidden_score && placement != nullptr) {
            scores = builder_.add("Add", {capped, total_bias(placement, capped->facts.type)});
            scores = replaced_where(is_minus_infinity(grouped_bias(placement)), *description_.hidden_score, scores);
        }
        return {result, builder_.cast(ungrouped(scores, description_.keys, 2), type)};
    }

private:
    Edge* as_floats(Edge* tokens) {
        return is_float(tokens->facts.type) ? spell_.widened(tokens) : builder_.cast(tokens, ElementType::kFloat32);
    }

    /// Either may be null.
    Edge* joined_by(std::string_view op, Edge* left, Edge* right) {
        if (left == nullptr || right == nullptr) {
            return left != nullptr ? left : right;
        }
        return builder_.add(op, {left, right});
    }

    Edge* is_minus_infinity(Edge* edge) { return builder_.add("Equal", {edge, builder_.scalar(kMinusInfinity, edge)}); }

    Edge* replaced_where(Edge* condition, double number, Edge* edge) {
        return builder_.add("Where", {condition, builder_.scalar(number, edge), edge});
    }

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

    /// The last axis is as long as `axis` of `like`.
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
        Edge* keys = shared(builder_.transpose(as_floats(description_.keys), {0, 1, 3, 2}));
        const Dim head_size = description_.queries->facts.dim(3);
        if (parameters_.scale || head_size.is_constant()) {
            const double scale =
                parameters_.scale ? *parameters_.scale : 1 / std::sqrt(static_cast<double>(head_size.value()));
            return builder_.add("MatMul", {builder_.add("Mul", {queries, builder_.scalar(scale, queries)}), keys});
        }
        Edge* root = builder_.add("Sqrt", {builder_.cast(query_size(3), queries->facts.type)});
        return builder_.add("MatMul", {builder_.add("Div", {queries, root}), keys});
    }

    Edge* soft_capped(Edge* scores) {
        if (parameters_.softcap <= 0) {
            return scores;
        }
        Edge* cap = builder_.scalar(parameters_.softcap, scores);
        Edge* inverse = builder_.scalar(1 / static_cast<double>(parameters_.softcap), scores);
        return builder_.add("Mul", {builder_.add("Tanh", {builder_.add("Mul", {scores, inverse})}), cap});
    }

    Edge* key_count() { return spell_.size_of(description_.keys, 2); }
    Edge* for_each_entry(Edge* list) { return builder_.reshape(list, builder_.integers({-1, 1, 1, 1})); }

    /// Extends a short mask or bias to all the keys.
    Edge* completed(Edge* mask, double filler) {
        if (mask == nullptr || parameters_.mask_length != MaskLength::kMayBeShort || mask->facts.rank() == 0) {
            return mask;
        }
        // One that is too long is left to be refused.
        Edge* missing = builder_.add("Sub", {key_count(), spell_.size_of(mask, -1)});
        Edge* amounts = spell_.joined({spell_.size(0), builder_.add("Max", {missing, spell_.size(0)})});
        return spell_.standard("Pad", {mask, amounts, builder_.scalar(filler, mask), spell_.size(-1)});
    }

    /// Null if there is no window.
    Edge* is_outside_window() {
        const KeyWindow& window = parameters_.window;
        if (!window.is_bounded()) {
            return nullptr;
        }
        Edge* queries = spell_.unsqueeze(spell_.range(query_size(2)), {1});
        Edge* first = description_.first_positions != nullptr ? for_each_entry(description_.first_positions) : nullptr;
        Edge* distances = builder_.add("Sub", {spell_.range(key_count()), joined_by("Add", queries, first)});
        Edge* is_ahead = builder_.add("Greater", {distances, spell_.size(window.ahead)});
        if (window.last_sees_all) {
            Edge* last = builder_.add("Sub", {query_size(2), spell_.size(1)});
            is_ahead = builder_.add("And", {is_ahead, builder_.add("Less", {queries, last})});
        }
        return builder_.add("Or", {is_ahead, builder_.add("Less", {distances, spell_.size(-window.behind)})});
    }

    /// Null if there are no bounds.
    Edge* is_out_of_bounds() {
        Edge* bounds = description_.key_bounds;
        if (bounds == nullptr) {
            return nullptr;
        }
        Edge* batch = query_size(0);
        Edge* count = spell_.size_of(bounds, 0);
        Edge* has_starts = builder_.add("Equal", {count, builder_.add("Add", {batch, batch})});
        Edge* last_ones = spell_.slice(bounds, 0, builder_.add("Sub", {count, batch}), count);
        Edge* starts = builder_.add("Where", {has_starts, last_ones, spell_.size(0)});
        Edge* ends = spell_.reshape(spell_.slice(bounds, 0, spell_.size(0), batch), {batch});
        Edge* keys = spell_.range(key_count());
        return builder_.add("Or", {builder_.add("Less", {keys, for_each_entry(starts)}),
                                   builder_.add("GreaterOrEqual", {keys, for_each_entry(ends)})});
    }

    /// The bias that follows from where keys stand and which of them are padding, or null.
    Edge* placement_bias(Edge* scores) {
        Edge* mask = completed(description_.mask, 0);
        Edge* is_padding = joined_by("Or", mask != nullptr ? builder_.add("Not", {mask}) : nullptr, is_out_of_bounds());
        Edge* is_outside = is_outside_window();
        if (is_padding == nullptr && is_outside == nullptr) {
            return nullptr;
        }
        Edge* bias = builder_.scalar(0, scores);
        bias = is_padding != nullptr ? replaced_where(is_padding, parameters_.penalty, bias) : bias;
        return is_outside != nullptr ? replaced_where(is_outside, kMinusInfinity, bias) : bias;
    }

    /// A query that sees only padding attends to that, as the finite penalty has it.
    Edge* with_padding_hidden(Edge* placement) {
        const bool has_padding = description_.mask != nullptr || description_.key_bounds != nullptr;
        if (!has_padding || std::isinf(parameters_.penalty) || parameters_.penalty > kUsualPaddingPenalty) {
            return placement;
        }
        Edge* best = spell_.standard("ReduceMax", {placement, spell_.size(-1)});
        return replaced_where(builder_.add("Less", {placement, best}), kMinusInfinity, placement);
    }

    Edge* total_bias(Edge* placement, ElementType type) {
        Edge* given = description_.bias != nullptr ? builder_.cast(description_.bias, type) : nullptr;
        Edge* total = joined_by("Add", placement, completed(given, kMinusInfinity));
        return total != nullptr ? grouped_bias(total) : nullptr;
    }

    /// A weight of zero does not keep a value that is not finite out of a product. So such values count only in the
    /// sums where one of them has a weight.
    Edge* weighted_values(Edge* probabilities, bool hides_keys) {
        Edge* values = shared(as_floats(description_.values));
        Edge* weights = builder_.cast(probabilities, values->facts.type);
        Edge* sums = builder_.add("MatMul", {weights, values});
        if (!hides_keys) {
            return sums;
        }
        Edge* is_odd = builder_.add("IsNaN", {builder_.add("Sub", {values, values})});
        Edge* odd_weights = builder_.add("MatMul", {weights, builder_.cast(is_odd, values->facts.type)});
        return builder_.add("Where", {builder_.add("Greater", {odd_weights, builder_.scalar(0, sums)}), sums,
                                      builder_.add("MatMul", {weights, replaced_where(is_odd, 0, values)})});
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
    const AttentionParameters& parameters_;
    Builder& builder_;
    SequenceSpeller spell_;
    bool is_grouped_;
};

}  // namespace

AttentionOutputs spell_out_attention(const AttentionDescription& description, Builder& builder) {
    return AttentionSpeller(description, builder).spell();
}

}  // namespace sardonyx
