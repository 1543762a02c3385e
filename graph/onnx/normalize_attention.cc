// Attention is spelled out in the form that the attention fusion recognises, so it shares that one fast kernel.

#include <limits>

#include "core/fail.h"
#include "graph/onnx/normalizer.h"

namespace sardonyx {
namespace {

enum Input : std::uint8_t { kQuery, kKey, kValue, kMask, kPastKey, kPastValue, kValidLengths };

constexpr double kMinusInfinity = -std::numeric_limits<double>::infinity();

class AttentionSpeller {
public:
    AttentionSpeller(const SourceNode& node, Builder& builder) : node_(node), builder_(builder) {}

    Outputs spell() {
        query_ = split_heads(node_.input(kQuery), "q_num_heads");
        keys_ = with_past(kPastKey, split_heads(node_.input(kKey), "kv_num_heads"));
        Edge* values = with_past(kPastValue, split_heads(node_.input(kValue), "kv_num_heads"));

        Edge* products = builder_.add("MatMul", {query_, builder_.transpose(for_each_query_head(keys_), {0, 1, 3, 2})});
        Edge* scaled = builder_.add("Mul", {products, scale()});
        Edge* capped = soft_capped(scaled);
        Edge* bias = combined_masks();
        Edge* biased = bias != nullptr ? builder_.add("Add", {capped, bias}) : capped;
        Edge* probabilities = normalize({.op = "Softmax", .opset = node_.opset, .inputs = {biased}}, builder_).front();
        if (node_.optional_input(kMask) != nullptr || node_.optional_input(kValidLengths) != nullptr) {
            // A query that may see no key gets zeros. NaN would spread to every other token in the next layer.
            Edge* undefined = builder_.add("IsNaN", {probabilities});
            probabilities = builder_.add("Where", {undefined, builder_.scalar(0, query_), probabilities});
        }

        Edge* weights = builder_.cast(probabilities, values->facts.type);
        Edge* result =
            builder_.cast(builder_.add("MatMul", {weights, for_each_query_head(values)}), query_->facts.type);
        if (has_packed_heads()) {
            result = builder_.add("Reshape", {builder_.transpose(result, {0, 2, 1, 3}), builder_.integers({0, 0, -1})});
        }
        const std::array stages{scaled, capped, biased, probabilities};
        const int64_t stage = node_.attributes.integer("qk_matmul_output_mode", 0);
        require(stage >= 0 && stage < std::ssize(stages), "attribute 'qk_matmul_output_mode' cannot be {}", stage);
        return {result, keys_, values, stages[stage]};
    }

private:
    [[nodiscard]] bool has_packed_heads() const {
        return node_.input(kQuery)->facts.rank().value_or(node_.attributes.has("q_num_heads") ? 3 : 4) == 3;
    }

    Edge* size_of(Edge* edge, int64_t axis) {
        return builder_.add("Shape", {edge}, {{"start", axis}, {"end", axis + 1}});
    }

    Edge* split_heads(Edge* edge, std::string_view count_attribute) {
        if (!has_packed_heads()) {
            return edge;
        }
        Edge* sizes = builder_.integers({0, 0, node_.attributes.integer(count_attribute), -1});
        return builder_.transpose(builder_.add("Reshape", {edge, sizes}), {0, 2, 1, 3});
    }

    Edge* with_past(Input past, Edge* present) {
        Edge* earlier = node_.optional_input(past);
        return earlier != nullptr ? builder_.add("Concat", {earlier, present}, {{"axis", 2}}) : present;
    }

    /// Repeats each head of the keys or values for the query heads that share it.
    Edge* for_each_query_head(Edge* edge) {
        if (edge->facts.dim(1) == query_->facts.dim(1) || edge->facts.dim(1) == 1) {
            return edge;
        }
        Edge* heads = size_of(query_, 1);
        Edge* group = builder_.add("Div", {heads, size_of(edge, 1)});
        Edge* repeats = builder_.add("Concat", {group, builder_.integers({1, 1})}, {{"axis", 0}});
        Edge* repeated = builder_.add("Expand", {builder_.add("Unsqueeze", {edge, builder_.integers({2})}), repeats});
        Edge* sizes =
            builder_.add("Concat", {size_of(edge, 0), heads, size_of(edge, 2), size_of(edge, 3)}, {{"axis", 0}});
        return builder_.reshape(repeated, sizes);
    }

    Edge* scale() {
        if (node_.attributes.has("scale")) {
            return builder_.scalar(node_.attributes.real("scale"), query_);
        }
        Edge* root = builder_.add("Sqrt", {builder_.cast(size_of(query_, 3), ElementType::kFloat64)});
        return builder_.cast(builder_.add("Reciprocal", {root}), query_->facts.type);
    }

    Edge* soft_capped(Edge* scores) {
        const float limit = node_.attributes.real("softcap", 0);
        if (limit <= 0) {
            return scores;
        }
        Edge* cap = builder_.scalar(limit, scores);
        return builder_.add("Mul", {builder_.add("Tanh", {builder_.add("Div", {scores, cap})}), cap});
    }

    Edge* bias_from(Edge* visible) {
        return builder_.add("Where", {visible, builder_.scalar(0, query_), builder_.scalar(kMinusInfinity, query_)});
    }

    Edge* positions(Edge* edge) {
        return builder_.add("Range", {builder_.integers({0}), size_of(edge, 2), builder_.integers({1})});
    }

    Edge* given_mask() {
        Edge* mask = node_.input(kMask);
        Edge* bias = mask->facts.type == ElementType::kBool ? bias_from(mask) : builder_.cast(mask, query_->facts.type);
        if (node_.opset < 24 || bias->facts.dim(-1) == keys_->facts.dim(2)) {
            return bias;
        }
        // From opset 24 a short mask hides the keys that it does not reach.
        Edge* missing = builder_.add("Sub", {size_of(keys_, 2), builder_.add("Shape", {bias}, {{"start", -1}})});
        Edge* amounts = builder_.add("Concat", {builder_.integers({0}), missing}, {{"axis", 0}});
        return builder_.add("Pad", {bias, amounts, builder_.scalar(kMinusInfinity, bias), builder_.integers({-1})});
    }

    Edge* causal_mask() {
        Edge* latest = builder_.add("Unsqueeze", {positions(query_), builder_.integers({1})});
        if (Edge* past = node_.optional_input(kPastKey)) {
            latest = builder_.add("Add", {latest, size_of(past, 2)});
        }
        return bias_from(builder_.add("LessOrEqual", {positions(keys_), latest}));
    }

    Edge* length_mask() {
        Edge* lengths = builder_.reshape(node_.input(kValidLengths), builder_.integers({-1, 1, 1, 1}));
        return bias_from(builder_.add("Less", {positions(keys_), lengths}));
    }

    Edge* combined_masks() {
        Edge* total = nullptr;
        const auto include = [&](Edge* bias) { total = total != nullptr ? builder_.add("Add", {total, bias}) : bias; };
        if (node_.optional_input(kMask) != nullptr) {
            include(given_mask());
        }
        if (node_.attributes.flag("is_causal")) {
            include(causal_mask());
        }
        if (node_.optional_input(kValidLengths) != nullptr) {
            include(length_mask());
        }
        return total;
    }

    const SourceNode& node_;
    Builder& builder_;
    Edge* query_ = nullptr;
    Edge* keys_ = nullptr;
};

}  // namespace

Outputs normalize_attention(const SourceNode& node, Builder& builder) {
    return AttentionSpeller(node, builder).spell();
}

}  // namespace sardonyx
