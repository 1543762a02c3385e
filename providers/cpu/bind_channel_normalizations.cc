// Normalisations over instances, groups and windows of channels.

#include "kernels/cpu/channel_normalization.h"
#include "providers/cpu/bindings.h"

namespace sardonyx::cpu {
namespace {

Routine prepare_group_normalization(const Signature& signature) {
    const Attributes& attributes = signature.call.attributes();
    const GroupNormalization layer{.tensor = signature.output,
                                   .groups = attributes.integer("num_groups", signature.output.shape[1]),
                                   .per_group = attributes.flag("per_group"),
                                   .epsilon = attributes.real("epsilon", 1e-5F)};
    const auto execute = [layer](const Operands& operands) {
        layer.run(operands.input(0), operands.input(1), operands.input(2), operands.output, operands.pool);
    };
    return {.execute = execute, .overwritable_inputs = {0}};
}

Kernel bind_group_normalization(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kRowMajor}, kRowMajor, prepare_group_normalization};
}

Kernel bind_response_normalization(const Node& node, WeightPacker* /*packer*/) {
    const ResponseNormalization layer{.window = node.attributes.integer("size"),
                                      .alpha = node.attributes.real("alpha", 1e-4F),
                                      .beta = node.attributes.real("beta", 0.75F),
                                      .bias = node.attributes.real("bias", 1)};
    return {{kChannelsLast}, kChannelsLast, [layer](const Signature& signature) {
                return Routine{[layer, tensor = signature.output](const Operands& operands) {
                    layer.run(tensor, operands.input(0), operands.output, operands.pool);
                }};
            }};
}

}  // namespace

std::vector<Binding> channel_normalization_bindings() {
    return {
        {"GroupNormalization", bind_group_normalization, nearest_wide_float},
        {"LRN", bind_response_normalization, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
