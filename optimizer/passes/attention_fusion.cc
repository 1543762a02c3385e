// Raises the attention that exporters spell out: first its core, and then whatever they put in front of that.
//
//     Q -> scale ----------------------.
//     K -> repeat -> transpose -> scale -> MatMul -> scale -> softcap -> select -> + biases -> Softmax -> MatMul
//     V -> repeat -----------------------------------------------------------------------------------------'

#include <algorithm>
#include <array>
#include <cmath>

#include "graph/ops/axes.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/attention_rules.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

using attention_input::Index;
using enum attention_input::Index;

/// The names under which a pattern finds a constant that multiplies, or one that divides.
struct Scaling {
    std::string_view factor;
    std::string_view divisor;

    Pattern operator()(const Pattern& values) const {
        return either({values * scalar(factor), values / scalar(divisor)});
    }

    [[nodiscard]] double in(const Match& match) const { return match.number(factor, 1) / match.number(divisor, 1); }
};

constexpr Scaling kScaled{"factor", "divisor"};
constexpr Scaling kScaledBeforeTanh{"inner factor", "inner divisor"};
constexpr Scaling kScaledAfterTanh{"outer factor", "outer divisor"};

bool is_ordinary(double scale) {
    return std::isnormal(static_cast<float>(scale));
}

/// A Transpose that takes in one before it, and is left out if the two cancel.
Edge* transposed(Edge* edge, Shape order, Builder& builder) {
    if (const Node* earlier = edge->producer(); earlier != nullptr && earlier->is("Transpose") && !earlier->provider) {
        const Shape first = permutation_of(*earlier, order.size());
        std::ranges::transform(order, order.begin(), [&](int64_t axis) { return first[axis]; });
        edge = earlier->input(0);
    }
    return std::ranges::is_sorted(order) ? edge : builder.transpose(edge, Integers(order.begin(), order.end()));
}

Edge* with_last_axes_swapped(Edge* edge, Builder& builder) {
    Shape order(axis_range(0, *edge->facts.rank()));
    std::swap(order[order.size() - 2], order.back());
    return transposed(edge, order, builder);
}

Pattern attention_pattern() {
    const Pattern products = op("MatMul", {any("queries"), any("keys")}).as("products");
    const Pattern scores = either({kScaled(products), products});
    const Pattern capped = kScaledAfterTanh(op("Tanh", {either({kScaledBeforeTanh(scores), scores})}).as("tanh"));
    const Pattern unmasked = either({capped, scores});
    const Pattern selected = either({op("Where", {any("visible"), unmasked, scalar("penalty")}),
                                     op("Where", {any("masked"), scalar("penalty"), unmasked}), unmasked});
    const Pattern logits = either({selected + any("bias") + any("second bias"), selected + any("bias"), selected});
    const Pattern probabilities = op("Softmax", {logits}).as("probabilities");
    const Pattern guarded = op("Where", {op("IsNaN", {probabilities}), number(0), probabilities}).as("guarded");
    return op("MatMul", {either({guarded, probabilities}), any("values")});
}

double scale_of_scores(const Match& match) {
    return kScaled.in(match)*kScaledBeforeTanh.in(match)*kScaledAfterTanh.in(match);
}

Verdict is_attention(const Match& match) {
    for (const std::string_view name : {"queries", "keys", "values"}) {
        if (match[name]->facts.rank().value_or(0) < 2) {
            return refusal("its queries, keys and values are not all known to be matrices");
        }
    }
    if (matmul_parameters(match.node("products")).transposes_weights ||
        matmul_parameters(match.root()).transposes_weights) {
        return refusal("one of its products is a Gemm with transposed weights");
    }
    const int64_t axis = match.node("probabilities").parameters.as<AlongAxis>().axis;
    if (axis != -1 && match["probabilities"]->facts.rank() != static_cast<size_t>(axis) + 1) {
        return refusal("its softmax does not run along the keys");
    }
    if (!is_ordinary(scale_of_scores(match)) || !is_ordinary(kScaledAfterTanh.in(match)) ||
        kScaledAfterTanh.in(match) < 0) {
        return refusal("its scale or its softcap is out of the ordinary");
    }
    return match.number("penalty", -1) < 0 ? Verdict(true) : refusal("what it selects for masked keys is not negative");
}

Edge* raised_attention(const Match& match, Builder& builder) {
    AttentionCall call;
    call.inputs[kQueries] = match["queries"];
    call.inputs[kKeys] = with_last_axes_swapped(match["keys"], builder);
    call.inputs[kValues] = match["values"];
    call.inputs[kMask] = match["masked"] != nullptr ? builder.add("Not", {match["masked"]}) : match["visible"];
    call.inputs[kBias] = match["bias"];
    call.inputs[kSecondBias] = match["second bias"];
    call.parameters = {.scale = static_cast<float>(scale_of_scores(match)),
                       .softcap = match["tanh"] != nullptr ? static_cast<float>(kScaledAfterTanh.in(match)) : 0,
                       .masking = match["penalty"] != nullptr ? Masking::kSelectsPenalty : Masking::kAddsPenalty,
                       .penalty = static_cast<float>(match.number("penalty", kMinusInfinity)),
                       .zero_nan = match["guarded"] != nullptr};
    return call.add(builder);
}

/// An Attention whose input is the result of an elementwise `step` on "source", perhaps split into heads and
/// transposed.
Pattern reading_through(Index input, const Pattern& step) {
    const Pattern heads = either({step, op("Reshape", {step, any("sizes")}).as("heads")});
    return op_reading(kAttention, {{input, either({heads, op("Transpose", {heads}).as("transposed")})}});
}

/// The call of that pattern without the step.
AttentionCall without_step(Index input, const Match& match, Builder& builder) {
    AttentionCall call = AttentionCall::of(match.root());
    Edge*& operand = call.inputs[input] = match["source"];
    if (match["heads"] != nullptr) {
        operand = builder.add_like(match.node("heads"), {operand, match["sizes"]}).output();
    }
    if (match["transposed"] != nullptr) {
        const Shape order = permutation_of(match.node("transposed"), *match["transposed"]->facts.rank());
        operand = transposed(operand, order, builder);
    }
    return call;
}

double scale_with_factor(const Match& match) {
    return match.root().parameters.as<AttentionParameters>().scale.value_or(0) * kScaled.in(match);
}

Rule scaled_input(Index input) {
    return {reading_through(input, kScaled(any("source"))),
            [input](const Match& match) {
                return match.root().input(input)->facts.shape && is_ordinary(kScaled.in(match)) &&
                       is_ordinary(scale_with_factor(match));
            },
            [input](const Match& match, Builder& builder) {
                AttentionCall call = without_step(input, match, builder);
                call.parameters.scale = static_cast<float>(scale_with_factor(match));
                return call.add(builder);
            }};
}

/// Keys or values of 16 bits are read as they lie.
Rule widened_input(Index input) {
    return {.pattern = reading_through(input, op("Cast", {any("source")})),
            .condition =
                [input](const Match& match) {
                    const Facts& widened = match.root().input(input)->facts;
                    const ElementType type = match["source"]->facts.type;
                    return widened.shape && widened.type == ElementType::kFloat32 && is_float(type) &&
                           bit_width(type) == 16;
                },
            .replace = [input](const Match& match,
                               Builder& builder) { return without_step(input, match, builder).add(builder); },
            .allows_shared_values = true};
}

/// Whether a Slice only cuts the sole mask or bias of an attention to the number of keys.
bool cuts_to_keys(const Match& match) {
    const Node& attention = match.root();
    const Node& slice = match.node("cut");
    const auto is_given = [&](Index input) { return attention.input(input) != nullptr; };
    const auto number = [&](size_t input, double fallback) {
        return slice.input(input) != nullptr ? slice.input(input)->facts.single_number() : fallback;
    };
    const auto rank = static_cast<double>(slice.input(0)->facts.rank().value_or(0));
    return !attention.parameters.as<AttentionParameters>().hides() && rank > 0 &&
           std::ranges::count_if(std::array{kMask, kBias, kSecondBias}, is_given) == 1 && number(1, 0) == 0 &&
           slice.input(2)->facts.symbolic_elements() == Dims{attention.input(kKeys)->facts.dim(-2)} &&
           (number(3, 0) == -1 || number(3, 0) == rank - 1) && number(4, 1) == 1;
}

/// In Optimum's exports each layer takes `mask[..., :keys]`, which keeps the layers from sharing the mask.
Rule cut_mask() {
    const Pattern cut = op("Slice").as("cut");
    const Pattern chosen = op("Where", {cut, scalar("visible"), scalar("masked")}).as("chosen");
    return {.pattern = either({op_reading(kAttention, {{kMask, cut}}), op_reading(kAttention, {{kBias, cut}}),
                               op_reading(kAttention, {{kBias, chosen}})}),
            .condition = cuts_to_keys,
            .replace =
                [](const Match& match, Builder& builder) {
                    AttentionCall call = AttentionCall::of(match.root());
                    Edge* whole = match.node("cut").input(0);
                    call.inputs[call.inputs[kMask] != nullptr ? kMask : kBias] =
                        match["chosen"] != nullptr ? builder.add("Where", {whole, match["visible"], match["masked"]})
                                                   : whole;
                    call.parameters.mask_length = MaskLength::kMayBeLong;
                    return call.add(builder);
                },
            .allows_shared_values = true};
}

/// A Reshape of an Expand of an Unsqueeze, which is how exporters repeat the heads of [batch, heads, tokens, size].
class RepeatedHeads {
public:
    explicit RepeatedHeads(const Edge* repeated)
        : reshape_(*repeated->producer()),
          expand_(*reshape_.input(0)->producer()),
          unsqueeze_(*expand_.input(0)->producer()) {}

    static Pattern pattern() { return op_reading("Reshape", {{0, op_reading("Expand", {{0, op("Unsqueeze")}})}}); }

    [[nodiscard]] const Facts& heads() const { return unsqueeze_.input(0)->facts; }
    [[nodiscard]] Dim head_count() const { return heads().dim(1) * copies().dim(2); }
    [[nodiscard]] const Facts& copies() const { return expand_.output()->facts; }

    [[nodiscard]] bool repeats_each_head() const {
        const double axis = unsqueeze_.input(1)->facts.single_number().value_or(0);
        const Facts& merged = reshape_.output()->facts;
        if ((axis != 2 && axis != -3) || heads().rank() != 4 || copies().rank() != 5 || merged.rank() != 4 ||
            !copies().dim(2).is_constant() || copies().dim(2).value() < 1 || copies().dim(1) != heads().dim(1)) {
            return false;
        }
        // A size of zero could copy another, so the result's facts may say less than the sizes that are asked for.
        const Dims asked = reshape_.input(1)->facts.symbolic_elements().value_or(Dims(4));
        const auto fits = [&](const Dims& repeated, bool admits_placeholder) {
            const Dims wanted{repeated[0], head_count(), repeated[3], repeated[4]};
            for (size_t index = 0; index < wanted.size(); ++index) {
                if (asked[index] != wanted[index] && merged.dim(static_cast<int64_t>(index)) != wanted[index] &&
                    !(admits_placeholder && asked[index] == -1)) {
                    return false;
                }
            }
            return true;
        };
        const Dims expanded = expand_.input(1)->facts.symbolic_elements().value_or(Dims());
        return (only_adds_copies() && fits(*copies().shape, true)) || (expanded.size() == 5 && fits(expanded, false));
    }

    /// The heads without their copies.
    Edge* unrepeated(Builder& builder) const {
        if (only_adds_copies()) {
            return unsqueeze_.input(0);
        }
        // PyTorch's dynamo exporter takes the sizes from another layer, and nothing proves that they are the same.
        Edge* sizes = builder.add("Gather", {expand_.input(1), builder.integers({0, 1, 3, 4})});
        return builder.add("Expand", {unsqueeze_.input(0), sizes});
    }

private:
    [[nodiscard]] bool only_adds_copies() const {
        return copies().shape == Dims{heads().dim(0), heads().dim(1), copies().dim(2), heads().dim(2), heads().dim(3)};
    }

    const Node& reshape_;
    const Node& expand_;
    const Node& unsqueeze_;
};

Verdict has_shared_heads(const Match& match) {
    const Node& attention = match.root();
    const RepeatedHeads keys(attention.input(kKeys));
    const RepeatedHeads values(attention.input(kValues));
    if (!keys.repeats_each_head() || !values.repeats_each_head()) {
        return refusal("its sizes do not prove that it only repeats each head");
    }
    const Dim shared_heads = keys.heads().dim(1);
    const Facts& queries = attention.input(kQueries)->facts;
    // A node that shares heads already takes more query heads than the repeated ones, and refuses fewer.
    const bool fits_queries = attention.parameters.as<AttentionParameters>().shares_heads
                                  ? queries.dim(1) == keys.head_count()
                                  : !differ(queries.dim(1), keys.head_count());
    const bool forms_groups = shared_heads.is_constant() && shared_heads == values.heads().dim(1) &&
                              keys.copies().dim(2) == values.copies().dim(2) && queries.rank() == 4 && fits_queries;
    const auto adds_no_axis = [&](Index mask) {
        return attention.input(mask) == nullptr || attention.input(mask)->facts.rank().value_or(5) <= 4;
    };
    return forms_groups && std::ranges::all_of(std::array{kMask, kBias, kSecondBias}, adds_no_axis)
               ? Verdict(true)
               : refusal("its query heads and masks do not fit the repeated heads");
}

Rule shared_heads() {
    return {.pattern = op_reading(kAttention, {{kKeys, RepeatedHeads::pattern()}, {kValues, RepeatedHeads::pattern()}}),
            .condition = has_shared_heads,
            .replace =
                [](const Match& match, Builder& builder) {
                    AttentionCall call = AttentionCall::of(match.root());
                    const Dim heads = RepeatedHeads(call.inputs[kKeys]).head_count();
                    if (Edge*& queries = call.inputs[kQueries]; queries->facts.dim(1) != heads) {
                        // Fewer heads could form groups too, where the product would have refused them.
                        queries = builder.add("Expand", {queries, builder.integers({heads.value(), 1, 1})});
                    }
                    for (const Index input : {kKeys, kValues}) {
                        call.inputs[input] = RepeatedHeads(call.inputs[input]).unrepeated(builder);
                    }
                    call.parameters.shares_heads = true;
                    return call.add(builder);
                },
            .allows_shared_values = true};
}

}  // namespace

void fuse_attention(Graph& graph, const Target& target, Tally& tally) {
    const std::vector<NamedRule> rules{
        {"attention", fusion(target, kAttention, {attention_pattern(), is_attention, raised_attention})},
        {"query_scale", scaled_input(kQueries)},
        {"key_scale", scaled_input(kKeys)},
        {"short_keys", widened_input(kKeys)},
        {"short_values", widened_input(kValues)},
        {"cut_mask", cut_mask()},  // While the keys still have the sizes that the Slice has read.
        {"shared_heads", shared_heads()},
    };
    rewrite(graph, rules, tally);
    if (rewrite(graph, attention_mask_rules(), tally)) {
        // The layers of a model share one mask, and each has made its own nodes for what is left of it.
        Tally uncounted;
        merge_common_subexpressions(graph, uncounted);
    }
}

}  // namespace sardonyx
