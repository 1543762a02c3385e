// Softmax and layer normalisation.

#include "graph/ops/axes.h"
#include "graph/ops/nn/normalizations.h"
#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/norm/normalization.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

constexpr size_t kGainInput = 1;
constexpr size_t kShiftInput = 2;

Kernel bind_softmax(const Node& node, WeightPacker* /*packer*/) {
    const Access along_axis{Access::Kind::kDense, node.parameters.as<AlongAxis>().axis};
    return {{along_axis}, along_axis, [logarithm = node.is("LogSoftmax")](const Signature& signature) {
                const int64_t length = signature.output.shape[axis_of(signature.node, signature.output.rank())];
                const auto execute = [=, rows = signature.output.element_count() / length](const Operands& operands) {
                    const SoftmaxRow first{.input = operands.input<float>(0),
                                           .output = operands.result<float>(),
                                           .count = length,
                                           .logarithm = logarithm};
                    softmax_rows(first, rows, operands.pool);
                };
                return Routine{.execute = execute, .overwritable_inputs = {0}};
            }};
}

/// Whether an input is absent, or is the same whole row for every row of the output.
bool is_absent_or_one_row(const Signature& signature, size_t input, size_t axis) {
    if (!signature.has(input)) {
        return true;
    }
    const Geometry row =
        signature.inputs[input].broadcast_to(signature.output.shape).axes(axis, signature.output.rank());
    return row.is_dense() && row.element_count() == signature.inputs[input].element_count();
}

/// Applies a gain and a shift that broadcast in any other way, to an output that is already normalised.
std::function<void(const Operands&)> gain_and_shift_afterwards(const Signature& signature) {
    std::vector<std::pair<size_t, Elementwise>> stages;
    for (const size_t input : {kGainInput, kShiftInput}) {
        if (signature.has(input)) {
            const RowFunction function =
                binary_rows(input == kGainInput ? BinaryKind::kMultiply : BinaryKind::kAdd, ElementType::kFloat32);
            stages.emplace_back(
                input, Elementwise(function, std::array{signature.output, signature.inputs[input]}, signature.output));
        }
    }
    return [stages](const Operands& operands) {
        for (const auto& [input, stage] : stages) {
            stage.run(std::array<const void*, 2>{operands.output, operands.input(input)}, operands.output,
                      operands.pool);
        }
    };
}

Routine prepare_normalization(const Signature& signature, const NormalizationParameters& norm, bool subtract_mean) {
    const size_t axis = normalize_axis(norm.axis, signature.output.rank());
    const int64_t length = element_count(signature.output.shape.from(axis));
    const int64_t rows = signature.output.element_count() / length;
    const bool in_one_pass =
        is_absent_or_one_row(signature, kGainInput, axis) && is_absent_or_one_row(signature, kShiftInput, axis);
    const auto afterwards = in_one_pass ? nullptr : gain_and_shift_afterwards(signature);
    const auto execute = [=](const Operands& operands) {
        const NormalizationRow first{.input = operands.input<float>(0),
                                     .output = operands.result<float>(),
                                     .count = length,
                                     .epsilon = norm.epsilon,
                                     .subtract_mean = subtract_mean,
                                     .gain = in_one_pass ? operands.input<float>(kGainInput) : nullptr,
                                     .shift = in_one_pass ? operands.input<float>(kShiftInput) : nullptr};
        normalize_rows(first, rows, operands.pool);
        if (afterwards) {
            afterwards(operands);
        }
    };
    return {.execute = execute, .overwritable_inputs = {0}};
}

Kernel bind_normalization(const Node& node, WeightPacker* /*packer*/) {
    const auto norm = node.parameters.as<NormalizationParameters>();
    const bool subtract_mean = node.is("LayerNormalization");
    return {{kRowMajor}, kRowMajor, [=](const Signature& signature) {
                return prepare_normalization(signature, norm, subtract_mean);
            }};
}

}  // namespace

std::vector<KernelEntry> normalization_entries() {
    return {
        {"Softmax", bind_softmax, only_float32},
        {"LogSoftmax", bind_softmax, only_float32},
        {"LayerNormalization", bind_normalization, only_float32},
        {"RMSNormalization", bind_normalization, only_float32},
    };
}

}  // namespace sardonyx::cpu
