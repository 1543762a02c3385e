#include "graph/onnx/lowering/shared_attributes.h"

#include "core/fail.h"

namespace sardonyx {

WindowParameters read_window(const Attributes& attributes) {
    WindowParameters window;
    attributes.read("kernel_shape", window.kernel_shape);
    attributes.read("strides", window.strides);
    attributes.read("dilations", window.dilations);
    attributes.read("pads", window.pads);
    if (!attributes.text("auto_pad", "").empty()) {
        attributes.read("auto_pad", window.auto_pad);
    }
    attributes.read("ceil_mode", window.ceil_mode);
    attributes.read("output_padding", window.output_padding);
    attributes.read("output_shape", window.output_shape);
    return window;
}

ConvParameters read_conv(const Attributes& attributes) {
    ConvParameters conv{.window = read_window(attributes)};
    attributes.read("group", conv.groups);
    return conv;
}

UnaryFunction read_unary_function(std::string_view op, const Attributes& attributes) {
    UnaryFunction function = default_unary_function(op);
    // No operator has more than one name from each list.
    for (const std::string_view name : {"alpha", "lambd"}) {
        attributes.read(name, function.alpha);
    }
    for (const std::string_view name : {"beta", "gamma", "bias"}) {
        attributes.read(name, function.beta);
    }
    const std::string_view form = attributes.text("approximate", "none");
    require(form == "none" || form == "tanh", "attribute 'approximate' cannot be '{}'", form);
    if (form == "tanh") {
        function.kind = UnaryKind::kGeluTanh;
    }
    return function;
}

}  // namespace sardonyx
