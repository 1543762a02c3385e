// Softmax, and normalisations over layers, instances, groups and windows of channels.

#include "graph/edge_layout.h"
#include "graph/ops/axes.h"
#include "graph/ops/nn/normalizations.h"
#include "kernels/cpu/elementwise/elementwise.h"
#include "kernels/cpu/norm/channel_normalization.h"
#include "kernels/cpu/norm/nhwc_group_normalization.h"
#include "kernels/cpu/norm/normalization.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

constexpr size_t kGainInput = 1;
constexpr size_t kShiftInput = 2;

Routine prepare_softmax(bool logarithm, const Signature& signature) {
    const size_t axis = axis_of(signature.node, signature.output.rank());
    const int64_t length = signature.output.shape[axis];
    const auto execute = [=, tensor = signature.output](const Operands& operands) {
        const SoftmaxRow first{operands.input<float>(0), operands.result<float>(), length, logarithm};
        if (length <= kLongestShortSoftmax) {
            softmax_along(tensor, axis, logarithm, first.input, first.output, operands.pool);
        } else {
            softmax_rows(first, tensor.element_count() / length, operands.pool);
        }
    };
    return {.execute = execute, .overwritable_inputs = {0}};
}

/// A long axis is brought innermost. One that is known to be short is taken where it lies in a row-major tensor.
Kernel bind_softmax(const Node& node) {
    const int64_t axis = node.parameters.as<AlongAxis>().axis;
    const Dim length = node.input(0)->facts.dim(axis);
    const bool stays = length <= kLongestShortSoftmax && node.input(0)->layout.is_row_major();
    const Access access = stays ? kRowMajor : Access{Access::Kind::kDense, axis};
    return {{access}, access, std::bind_front(prepare_softmax, node.is("LogSoftmax"))};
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

Routine prepare_normalization(const NormalizationParameters& norm, bool subtract_mean, const Signature& signature) {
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

Kernel bind_normalization(const Node& node) {
    const auto& norm = node.parameters.as<NormalizationParameters>();
    return {{kRowMajor}, kRowMajor, std::bind_front(prepare_normalization, norm, node.is("LayerNormalization"))};
}

/// In two passes, for a provider that asks for the fusion and then refuses the node.
Routine prepare_add_normalization(const Signature& signature) {
    const auto& add = signature.node.parameters.as<AddNormalizationParameters>();
    const Elementwise sum(binary_rows(BinaryKind::kAdd, ElementType::kFloat32),
                          std::array{signature.inputs[0], signature.inputs[kNormalizedResidualInput]},
                          signature.output);
    const Routine normalization = prepare_normalization(add.norm, add.subtracts_mean, signature);
    return {[sum, normalize = normalization.execute](const Operands& operands) {
        void* const total = operands.outputs.back();
        sum.run(std::array{operands.input(0), operands.input(kNormalizedResidualInput)}, total, operands.pool);
        const std::array<const void*, 3> inputs{total, operands.input(kGainInput), operands.input(kShiftInput)};
        normalize({inputs, operands.output, operands.outputs, operands.scratch, operands.pool});
    }};
}

GroupNormalization group_normalization(const Signature& signature) {
    const auto& norm = signature.node.parameters.as<GroupNormalizationParameters>();
    return {.tensor = signature.output,
            .groups = norm.groups.value_or(signature.output.shape[1]),
            .per_group = norm.per_group,
            .epsilon = norm.epsilon};
}

Routine prepare_pixel_group_normalization(const Signature& signature) {
    const NhwcGroupNormalization layer(group_normalization(signature));
    const auto execute = [layer](const Operands& operands) {
        layer.run(operands.input<float>(0), operands.input<float>(1), operands.input<float>(2),
                  operands.result<float>(), operands.scratch, operands.pool);
    };
    return {.execute = execute, .scratch_size = layer.scratch_size(), .overwritable_inputs = {0}};
}

Routine prepare_group_normalization(const Signature& signature) {
    const GroupNormalization layer = group_normalization(signature);
    const auto execute = [layer](const Operands& operands) {
        layer.run(operands.input(0), operands.input(1), operands.input(2), operands.output, operands.pool);
    };
    return {.execute = execute, .overwritable_inputs = {0}};
}

Kernel bind_group_normalization(const Node& node) {
    const Edge& input = *node.input(0);
    const Dim channels = input.facts.dim(1);
    if (is_channels_last(input) && input.facts.type == ElementType::kFloat32 && channels.is_constant() &&
        channels.value() >= NhwcGroupNormalization::kLeastChannels) {
        return {{kChannelsLast, kRowMajor, kRowMajor}, kChannelsLast, prepare_pixel_group_normalization};
    }
    return {{kRowMajor}, kRowMajor, prepare_group_normalization};
}

Kernel bind_response_normalization(const Node& node) {
    const auto& norm = node.parameters.as<LrnParameters>();
    const ResponseNormalization layer{.window = norm.size, .alpha = norm.alpha, .beta = norm.beta, .bias = norm.bias};
    return {{kChannelsLast}, kChannelsLast, [layer](const Signature& signature) {
                return Routine{[layer, tensor = signature.output](const Operands& operands) {
                    layer.run(tensor, operands.input(0), operands.output, operands.pool);
                }};
            }};
}

}  // namespace

std::vector<KernelEntry> normalization_entries() {
    return {
        {"Softmax", bind_softmax, only_float32},
        {"LogSoftmax", bind_softmax, only_float32},
        {"LayerNormalization", bind_normalization, only_float32},
        {"RMSNormalization", bind_normalization, only_float32},
        {kAddNormalization, Kernel{{kRowMajor}, kRowMajor, prepare_add_normalization}, only_float32},
        {"GroupNormalization", bind_group_normalization, nearest_wide_float},
        {"LRN", bind_response_normalization, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
