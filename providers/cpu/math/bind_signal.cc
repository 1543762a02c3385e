// Fourier transforms, windows and filter banks.

#include <memory>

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

/// The signals along `axis` of a row-major tensor, with `columns` positions in the axes that follow.
SignalLayout signals_along(const Shape& shape, size_t axis, int64_t columns) {
    const int64_t parts = shape.back();
    return {.row_stride = shape[axis] * columns * parts,
            .column_stride = parts,
            .sample_stride = columns * parts,
            .samples = shape[axis],
            .is_complex = parts == 2};
}

Routine prepare_dft(const Signature& signature) {
    const Shape& shape = signature.inputs[0].shape;
    const size_t axis = dft_axis(signature.call()).value();
    const int64_t columns = element_count(shape.slice(axis + 1, shape.size() - 1));
    const FourierTask task{.rows = element_count(shape.slice(0, axis)),
                           .columns = columns,
                           .length = dft_length(signature.call(), axis).value(),
                           .input = signals_along(shape, axis, columns),
                           .output = signals_along(signature.output.shape, axis, columns),
                           .inverse = signature.node.parameters.as<FourierParameters>().inverse};
    return fourier_routine(task, signature, false);
}

Routine prepare_stft(const Signature& signature) {
    const Shape& shape = signature.inputs[0].shape;
    const int64_t parts = shape.size() == 3 ? shape[2] : 1;
    const int64_t length = stft_frame_length(signature.call()).value();
    // A step beyond the signal leaves one frame, and must not overflow the stride.
    const int64_t step = std::min(signature.call().planned_integers(1).front(), shape[1]);
    const int64_t frames = signature.output.shape[1];
    const int64_t bins = signature.output.shape[2];
    const FourierTask task{.rows = shape[0],
                           .columns = frames,
                           .length = length,
                           .input = {shape[1] * parts, step * parts, parts, length, parts == 2},
                           .output = {frames * bins * 2, bins * 2, 2, bins, true}};
    return fourier_routine(task, signature, signature.has(2));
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
