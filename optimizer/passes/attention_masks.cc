// Takes the masks that a model builds into its Attention, so that no float is made for each pair of query and key:
//
//     bias = Where(causal and padding, 0, lowest)   =>   mask = causal and padding   =>   window, and mask = padding
//
// The layers of a model share their mask, which goes once the last of them has let go of it.

#include "optimizer/passes/attention_rules.h"
#include "optimizer/passes/mask_terms.h"

namespace sardonyx {
namespace {

using attention_input::Index;
using enum attention_input::Index;

const AttentionParameters& parameters_of(const Match& match) {
    return match.root().parameters.as<AttentionParameters>();
}

/// Whether masking a key would be the same as adding `penalty` to its score.
Verdict can_mask_with(const Match& match, double penalty) {
    const AttentionParameters& parameters = parameters_of(match);
    if (match.root().input(kMask) != nullptr) {
        return refusal("it has a mask already");
    }
    return parameters.masking == Masking::kAddsPenalty
               ? penalty < 0
               : parameters.masking == Masking::kHides && penalty == kMinusInfinity;
}

AttentionCall with_mask_for_bias(const Match& match, Index bias, Edge* mask, double penalty) {
    AttentionCall call = AttentionCall::of(match.root());
    call.inputs[kMask] = mask;
    call.inputs[kBias] = call.inputs[bias == kBias ? kSecondBias : kBias];
    call.inputs[kSecondBias] = nullptr;
    call.parameters.penalty = static_cast<float>(penalty);
    return call;
}

Edge* add_with_window(AttentionCall call, const MaskTerms& terms, Builder& builder) {
    call.inputs[kMask] = terms.remainder(builder);
    if (terms.window().is_bounded()) {
        call.inputs[kFirstPositions] = terms.first_positions(builder);
        call.parameters.window = terms.window();
        call.parameters.window_follows_mask = true;
    }
    return call.add(builder);
}

/// The contrib operators treat padding and a window differently, and two windows may count from different positions.
bool can_take_window(const Match& match) {
    const AttentionParameters& parameters = parameters_of(match);
    return parameters.masking != Masking::kPenalizesPadding && !parameters.window.is_bounded();
}

Rule selected_bias(Index bias) {
    const Pattern selected = either({op("Where", {any("visible"), number(0), scalar("penalty")}),
                                     op("Where", {any("masked"), scalar("penalty"), number(0)})});
    return {.pattern = op_reading(kAttention, {{bias, either({selected, op("Cast", {selected}).as("cast")})}}),
            .condition =
                [bias](const Match& match) {
                    const bool is_exact =
                        match["cast"] == nullptr || (match["cast"]->facts.type == ElementType::kFloat32 &&
                                                     bit_width(match["penalty"]->facts.type) <= 16);
                    const Edge* condition = match[match["masked"] != nullptr ? "masked" : "visible"];
                    const bool adds_no_axis = condition->facts.rank() == match.root().input(bias)->facts.rank();
                    return is_exact && adds_no_axis ? can_mask_with(match, match.number("penalty")) : Verdict(false);
                },
            .replace =
                [bias](const Match& match, Builder& builder) {
                    Edge* mask = match["masked"] != nullptr ? builder.add("Not", {match["masked"]}) : match["visible"];
                    return with_mask_for_bias(match, bias, mask, match.number("penalty")).add(builder);
                },
            .allows_shared_values = true};
}

Rule triangular_bias(Index bias) {
    return {.pattern = op_reading(kAttention, {{bias, any("bias")}}),
            .condition =
                [](const Match& match) {
                    const MaskTerms terms = MaskTerms::of_bias(match["bias"]);
                    return terms.is_positional() && can_take_window(match) ? can_mask_with(match, terms.penalty())
                                                                           : Verdict(false);
                },
            .replace =
                [bias](const Match& match, Builder& builder) {
                    const MaskTerms terms = MaskTerms::of_bias(match["bias"]);
                    return add_with_window(with_mask_for_bias(match, bias, nullptr, terms.penalty()), terms, builder);
                }};
}

Rule positional_mask() {
    return {.pattern = op_reading(kAttention, {{kMask, any("mask")}}),
            .condition =
                [](const Match& match) {
                    return can_take_window(match) && MaskTerms::of_mask(match["mask"]).is_positional();
                },
            .replace =
                [](const Match& match, Builder& builder) {
                    return add_with_window(AttentionCall::of(match.root()), MaskTerms::of_mask(match["mask"]), builder);
                }};
}

}  // namespace

std::vector<NamedRule> attention_mask_rules() {
    return {
        {"selected_bias", selected_bias(kSecondBias)},
        {"selected_bias", selected_bias(kBias)},
        {"triangular_bias", triangular_bias(kSecondBias)},
        {"triangular_bias", triangular_bias(kBias)},
        {"positional_mask", positional_mask()},
    };
}

}  // namespace sardonyx
