// Fourier transforms, windows and filter banks.

#include <memory>

#include "graph/ops/math/fourier_tasks.h"
#include "graph/ops/math/signal.h"
#include "kernels/cpu/signal/fourier.h"
#include "kernels/cpu/signal/weights.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

template <typename T>
Routine typed_fourier_routine(const FourierTask& task, int threads, bool has_window) {
    const auto transform = std::make_shared<const FourierTransform<T>>(task, threads);
    const auto execute = [=](const Operands& operands) {
        const T* window = has_window ? operands.input<T>(2) : nullptr;
        transform->run(operands.input<T>(0), window, operands.result<T>(), operands.scratch, operands.pool);
    };
    return {execute, transform->scratch_size()};
}

Routine fourier_routine(const FourierTask& task, const Signature& signature, bool has_window) {
    return signature.output.type == ElementType::kFloat32
               ? typed_fourier_routine<float>(task, signature.threads, has_window)
               : typed_fourier_routine<double>(task, signature.threads, has_window);
}

Routine prepare_dft(const Signature& signature) {
    return fourier_routine(dft_task(signature.call(), signature.inputs[0].shape), signature, false);
}

Routine prepare_stft(const Signature& signature) {
    return fourier_routine(stft_task(signature.call(), signature.inputs[0].shape), signature, signature.has(2));
}

Routine prepare_cosine_window(const Signature& signature) {
    const auto& window = signature.node.parameters.as<CosineWindowParameters>();
    const int64_t size = signature.output.shape[0];
    const int64_t period = window.periodic ? size : size - 1;
    return {[=, coefficients = window.coefficients](const Operands& operands) {
        fill_cosine_window(coefficients, period, std::span(operands.result<double>(), size));
    }};
}

Routine prepare_mel_weights(const Signature& signature) {
    const int64_t filters = signature.output.shape[1];
    const int64_t length = signature.call().planned_integers(1).front();
    const int64_t sample_rate = signature.call().planned_integers(2).front();
    return {[=](const Operands& operands) {
        fill_mel_weights({filters, length, sample_rate, *operands.input<double>(3), *operands.input<double>(4)},
                         operands.result<double>());
    }};
}

}  // namespace

std::vector<KernelEntry> signal_entries() {
    return {
        {"DFT", Kernel{{kRowMajor}, kRowMajor, prepare_dft}, nearest_wide_float},
        {"STFT", Kernel{{kRowMajor}, kRowMajor, prepare_stft}, nearest_wide_float},
        {"CosineWindow", Kernel{{kRowMajor}, kRowMajor, prepare_cosine_window}},
        {"MelWeightMatrix", Kernel{{kRowMajor}, kRowMajor, prepare_mel_weights}},
    };
}

}  // namespace sardonyx::cpu
