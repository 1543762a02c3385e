// Moves a Pad of zeros into the convolution that reads it. That is how exporters write TensorFlow's "same" padding.

#include <algorithm>

#include "graph/inference.h"
#include "graph/ops/products/conv.h"
#include "graph/ops/tensor/assembling.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"

namespace sardonyx {
namespace {

/// Well within what a convolution's attribute may hold.
constexpr int64_t kLargestPad = int64_t{1} << 20;

bool are_plain_pads(std::span<const int64_t> pads) {
    return std::ranges::all_of(pads, [](int64_t pad) { return pad >= 0 && pad <= kLargestPad; });
}

/// The amounts in the order of a convolution's `pads`, if the node only adds zeros around the spatial axes.
std::optional<Integers> spatial_zeros_of(const Node& pad) {
    const bool adds_zeros = pad.parameters.as<PadParameters>().mode == PadMode::kConstant &&
                            (pad.input(2) == nullptr || pad.input(2)->facts.single_number() == 0);
    if (!adds_zeros || pad.output()->facts.rank() < 3) {
        return std::nullopt;
    }
    const std::vector<const Facts*> facts = input_facts(pad);
    const std::optional<Padding> padding = padding_of(Inference(pad, facts));
    if (!padding || padding->before.slice(0, 2) != Shape(2) || padding->after.slice(0, 2) != Shape(2)) {
        return std::nullopt;
    }
    Integers pads(padding->before.begin() + 2, padding->before.end());
    pads.insert(pads.end(), padding->after.begin() + 2, padding->after.end());
    return are_plain_pads(pads) ? std::optional(pads) : std::nullopt;
}

std::optional<Integers> joint_pads(const Match& match) {
    const WindowParameters& window = conv_parameters(match.root()).window;
    std::optional<Integers> pads = spatial_zeros_of(match.node("padded"));
    if (!pads || (window.auto_pad != AutoPad::kExplicit && window.auto_pad != AutoPad::kValid)) {
        return std::nullopt;
    }
    if (window.auto_pad == AutoPad::kExplicit && !window.pads.empty()) {
        const Integers& own = window.pads;
        if (own.size() != pads->size() || !are_plain_pads(own)) {
            return std::nullopt;
        }
        std::ranges::transform(*pads, own, pads->begin(), std::plus<>());
    }
    return pads;
}

Edge* convolve_unpadded(const Match& match, Builder& builder) {
    const Node& convolution = match.root();
    std::vector<Edge*> inputs(convolution.inputs().begin(), convolution.inputs().end());
    inputs.front() = match.node("padded").input(0);
    ConvParameters conv = conv_parameters(convolution);
    conv.window.auto_pad = AutoPad::kExplicit;
    conv.window.pads = joint_pads(match).value();
    return builder.add("Conv", inputs, conv);
}

}  // namespace

bool fold_padding_into_convolutions(Graph& graph, Tally& tally) {
    const Pattern padded = op("Pad").as("padded");
    const Rule rule{either({op("Conv", {padded, any("weights")}), op("Conv", {padded, any("weights"), any("bias")})}),
                    [](const Match& match) { return joint_pads(match).has_value(); }, convolve_unpadded};
    return rewrite(graph, {{"padded_conv", rule}}, tally);
}

}  // namespace sardonyx
