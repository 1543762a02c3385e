#include "providers/dnnl/post_ops.h"

#include <map>
#include <string>

#include "graph/ops/math/epilogue.h"

namespace sardonyx::onednn {
namespace {

using dnnl::algorithm;

struct Activation {
    algorithm function;
    float alpha = 0;
    float beta = 0;
};

/// Those that oneDNN computes with a maximum or a minimum are left out, because they turn NaN into a bound. An ELU of
/// no height stands in for Relu.
std::optional<Activation> activation_named(std::string_view name, const Attributes& attributes) {
    const auto setting = [&](const char* attribute, float fallback) {
        return attributes.real(std::string(kActivationPrefix) + attribute, fallback);
    };
    const std::string_view gelu_form = attributes.text(std::string(kActivationPrefix) + "approximate", "none");
    if (gelu_form != "none" && gelu_form != "tanh") {
        return std::nullopt;
    }
    const std::map<std::string_view, Activation> activations{
        {"Relu", {algorithm::eltwise_elu}},
        {"LeakyRelu", {algorithm::eltwise_relu, setting("alpha", 0.01F)}},
        {"Sigmoid", {algorithm::eltwise_logistic}},
        {"Tanh", {algorithm::eltwise_tanh}},
        {"HardSwish", {algorithm::eltwise_hardswish, 1.0F / 6, 0.5F}},
        {"Swish", {algorithm::eltwise_swish, setting("alpha", 1)}},
        {"Gelu", {gelu_form == "tanh" ? algorithm::eltwise_gelu_tanh : algorithm::eltwise_gelu_erf}},
    };
    const auto found = activations.find(name);
    if (found == activations.end() || (name == "LeakyRelu" && found->second.alpha == 0)) {
        return std::nullopt;
    }
    return found->second;
}

}  // namespace

bool has_post_op(std::string_view activation) {
    return activation_named(activation, {}).has_value();
}

std::optional<dnnl::post_ops> post_ops_of(const Inference& call) {
    dnnl::post_ops post_ops;
    if (call.has(kResidualInput)) {
        post_ops.append_sum();
    }
    const Attributes& attributes = call.attributes();
    if (attributes.has(kActivationAttribute)) {
        const std::optional<Activation> activation =
            activation_named(attributes.text(kActivationAttribute), attributes);
        if (!activation) {
            return std::nullopt;
        }
        post_ops.append_eltwise(activation->function, activation->alpha, activation->beta);
        if (activation->function == algorithm::eltwise_elu) {
            post_ops.append_eltwise(algorithm::eltwise_abs, 0, 0);  // Its zeros are negative.
        }
    }
    return post_ops;
}

}  // namespace sardonyx::onednn
