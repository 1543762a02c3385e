// Operators on sequences in time: recurrent layers, linear attention and Fourier transforms.

#include "graph/ops/math/fourier_tasks.h"
#include "graph/ops/nn/decoding.h"
#include "graph/ops/nn/recurrence.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/recurrent/linear_attention.h"
#include "kernels/cuda/recurrent/recurrence.h"
#include "kernels/cuda/signal/fourier.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

/// Narrower floats are widened when a recurrent layer or a linear attention is read.
bool is_float32(ElementType type) {
    return type == ElementType::kFloat32;
}

Kernel bind_recurrence(const BindRequest& request) {
    constexpr Access kWeights{.kind = Access::Kind::kDense, .alignment = kRecurrentWeightAlignment};
    const auto plan = [device = request.device.settings().traits](const Signature& signature) {
        const auto& layer = signature.node.parameters.as<RecurrenceParameters>();
        const Shape& history = signature.output.shape;
        return recur({.cell = layer.cell,
                      .gates = layer.gates(),
                      .directions = layer.directions(),
                      .reversed = layer.direction != RecurrenceDirection::kForward,
                      .steps = history[0],
                      .batch = history[2],
                      .size = history[3]},
                     device);
    };
    return kernel_of({kRowMajor, kWeights, kRowMajor}, kRowMajor, plan);
}

Job plan_linear_attention(const Signature& signature) {
    const std::optional<float> scale = signature.node.parameters.as<LinearAttentionParameters>().scale;
    return attend_linearly(LinearAttentionShape::of(signature.inputs, scale));
}

Job plan_dft(const Signature& signature) {
    return fourier_transform(dft_task(signature.call(), signature.inputs[0].shape), signature.output.type, false);
}

Job plan_stft(const Signature& signature) {
    const FourierTask task = stft_task(signature.call(), signature.inputs[0].shape);
    return fourier_transform(task, signature.output.type, signature.has(2));
}

}  // namespace

std::vector<KernelEntry> signal_entries() {
    return {
        {"Recurrence", bind_recurrence, is_float32},
        {"LinearAttention", kernel_of({kRowMajor}, kRowMajor, plan_linear_attention), is_float32},
        {"DFT", kernel_of({kRowMajor}, kRowMajor, plan_dft), is_device_float},
        {"STFT", kernel_of({kRowMajor}, kRowMajor, plan_stft), is_device_float},
    };
}

}  // namespace sardonyx::cuda
