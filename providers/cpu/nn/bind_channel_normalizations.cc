// Normalisations over instances, groups and windows of channels.

#include "graph/ops/nn/normalizations.h"
#include "kernels/cpu/norm/channel_normalization.h"
#include "kernels/cpu/norm/nhwc_group_normalization.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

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

Kernel bind_group_normalization(const Node& node, WeightPacker* /*packer*/) {
    const Edge& input = *node.input(0);
    const Dim channels = input.facts.dim(1);
    const bool is_channels_last =
        !input.layout.is_row_major() && input.layout == Layout::channels_last(input.facts.rank().value_or(0));
    if (is_channels_last && input.facts.type == ElementType::kFloat32 && channels.is_constant() &&
        channels.value() >= NhwcGroupNormalization::kLeastChannels) {
        return {{kChannelsLast, kRowMajor, kRowMajor}, kChannelsLast, prepare_pixel_group_normalization};
    }
    return {{kRowMajor}, kRowMajor, prepare_group_normalization};
}

Kernel bind_response_normalization(const Node& node, WeightPacker* /*packer*/) {
    const auto& norm = node.parameters.as<LrnParameters>();
    const ResponseNormalization layer{.window = norm.size, .alpha = norm.alpha, .beta = norm.beta, .bias = norm.bias};
    return {{kChannelsLast}, kChannelsLast, [layer](const Signature& signature) {
                return Routine{[layer, tensor = signature.output](const Operands& operands) {
                    layer.run(tensor, operands.input(0), operands.output, operands.pool);
                }};
            }};
}

}  // namespace

std::vector<KernelEntry> channel_normalization_entries() {
    return {
        {"GroupNormalization", bind_group_normalization, nearest_wide_float},
        {"LRN", bind_response_normalization, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
