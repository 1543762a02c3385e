#include "providers/dnnl/post_ops.h"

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
std::optional<Activation> translated(const UnaryFunction& function) {
    switch (function.kind) {
        case UnaryKind::kRelu:
            return Activation{algorithm::eltwise_elu};
        case UnaryKind::kLeakyRelu:
            return function.alpha != 0 ? std::optional(Activation{algorithm::eltwise_relu, function.alpha})
                                       : std::nullopt;
        case UnaryKind::kSigmoid:
            return Activation{algorithm::eltwise_logistic};
        case UnaryKind::kTanh:
            return Activation{algorithm::eltwise_tanh};
        case UnaryKind::kHardSwish:
            return Activation{algorithm::eltwise_hardswish, 1.0F / 6, 0.5F};
        case UnaryKind::kSwish:
            return Activation{algorithm::eltwise_swish, function.alpha};
        case UnaryKind::kGelu:
            return Activation{algorithm::eltwise_gelu_erf};
        case UnaryKind::kGeluTanh:
            return Activation{algorithm::eltwise_gelu_tanh};
        default:
            return std::nullopt;
    }
}

}  // namespace

std::optional<dnnl::post_ops> post_ops_of(const ElementwiseProgram& epilogue, bool has_residual) {
    const std::optional<EpilogueStages> stages = EpilogueStages::of(epilogue);
    if (!stages || stages->has_gate || stages->coding) {
        return std::nullopt;
    }
    dnnl::post_ops post_ops;
    if (stages->has_residual && has_residual) {
        post_ops.append_sum();
    }
    if (stages->activation.kind == UnaryKind::kIdentity) {
        return post_ops;
    }
    const std::optional<Activation> activation = translated(stages->activation);
    if (!activation) {
        return std::nullopt;
    }
    post_ops.append_eltwise(activation->function, activation->alpha, activation->beta);
    if (activation->function == algorithm::eltwise_elu) {
        post_ops.append_eltwise(algorithm::eltwise_abs, 0, 0);  // Its zeros are negative.
    }
    return post_ops;
}

}  // namespace sardonyx::onednn
