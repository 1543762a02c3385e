// Fourier transforms, windows and filter banks.

#include "graph/ops/math/signal.h"
#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {
namespace {

FourierParameters read_fourier(const SourceNode& node) {
    FourierParameters transform{.onesided = node.op == "STFT"};
    node.attributes.read("inverse", transform.inverse);
    node.attributes.read("onesided", transform.onesided);
    return transform;
}

/// Before opset 20 the axis is an attribute, with another default.
Outputs dft(const SourceNode& node, Builder& builder) {
    Edge* axis = node.opset < 20 ? builder.integers({node.attributes.integer("axis", 1)}) : node.optional_input(2);
    return {builder.add("DFT", {node.input(0), node.optional_input(1), axis}, read_fourier(node))};
}

/// Windows and filter banks are computed in float64.
Edge* in_output_type(Edge* weights, const SourceNode& node, Builder& builder) {
    return builder.cast(weights, node.attributes.element_type("output_datatype", ElementType::kFloat32));
}

Outputs window_of_cosines(const std::vector<double>& coefficients, const SourceNode& node, Builder& builder) {
    CosineWindowParameters window{coefficients};
    node.attributes.read("periodic", window.periodic);
    return {in_output_type(builder.add("CosineWindow", node.inputs, window), node, builder)};
}

Outputs hann_window(const SourceNode& node, Builder& builder) {
    return window_of_cosines({0.5, -0.5}, node, builder);
}

/// Opset 29 made the coefficients attributes, with other defaults.
Outputs hamming_window(const SourceNode& node, Builder& builder) {
    if (node.opset < 29) {
        return window_of_cosines({25.0 / 46, -21.0 / 46}, node, builder);
    }
    return window_of_cosines({node.attributes.real("alpha", 0.54F), -node.attributes.real("beta", 0.46F)}, node,
                             builder);
}

Outputs blackman_window(const SourceNode& node, Builder& builder) {
    return window_of_cosines({0.42, -0.5, 0.08}, node, builder);
}

Outputs mel_weight_matrix(const SourceNode& node, Builder& builder) {
    const auto hertz = [&](size_t index) { return builder.cast(node.input(index), ElementType::kFloat64); };
    Edge* weights = builder.add("MelWeightMatrix", {node.input(0), node.input(1), node.input(2), hertz(3), hertz(4)});
    return {in_output_type(weights, node, builder)};
}

}  // namespace

std::vector<Lowering> signal_lowerings() {
    return {
        {"DFT", dft},
        {"STFT", with_parameters<read_fourier>},
        {"HannWindow", hann_window},
        {"HammingWindow", hamming_window},
        {"BlackmanWindow", blackman_window},
        {"MelWeightMatrix", mel_weight_matrix},
    };
}

}  // namespace sardonyx
