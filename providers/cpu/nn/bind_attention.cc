#include "graph/ops/nn/attention.h"
#include "kernels/common/attention_geometry.h"
#include "kernels/cpu/attention/attention.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

using enum attention_input::Index;

AttentionOperands operands_of(const Operands& operands, const void* keys, const void* values) {
    return {.queries = operands.input<float>(kQueries),
            .keys = keys,
            .values = values,
            .mask = operands.input<std::uint8_t>(kMask),
            .biases = {operands.input<float>(kBias), operands.input<float>(kSecondBias)},
            .first_positions = operands.input<int64_t>(kFirstPositions),
            .key_bounds = operands.input<int64_t>(kKeyBounds),
            .sinks = operands.input<float>(kSinks),
            .output = operands.result<float>()};
}

Routine prepare_attention(const AttentionParameters& parameters, const Signature& signature) {
    const Attention attention(attention_shape(parameters, signature.inputs, signature.outputs), signature.threads);
    if (!signature.has(kPastKeys)) {
        const auto execute = [attention](const Operands& operands) {
            attention.run(operands_of(operands, operands.input(kKeys), operands.input(kValues)), {}, operands.scratch,
                          operands.pool);
        };
        return {execute, attention.scratch_size()};
    }
    const std::span<const Geometry> inputs = signature.inputs;
    const auto execute = [attention, keys = CacheShape::of(inputs[kPastKeys], inputs[kKeys], signature.outputs[kKeys]),
                          values = CacheShape::of(inputs[kPastValues], inputs[kValues], signature.outputs[kValues])](
                             const Operands& operands) {
        const std::array joins{
            CacheUpdate{keys, operands.input(kPastKeys), operands.input(kKeys), operands.result(kKeys)},
            CacheUpdate{values, operands.input(kPastValues), operands.input(kValues), operands.result(kValues)}};
        attention.run(operands_of(operands, joins[0].present, joins[1].present), joins, operands.scratch,
                      operands.pool);
    };
    return {execute, attention.scratch_size()};
}

Kernel bind_attention(const Node& node) {
    std::vector<Access> inputs(kPastValues + 1, kAnyStrides);
    inputs[kQueries] = kContiguousRows;
    inputs[kFirstPositions] = inputs[kKeyBounds] = inputs[kSinks] = kRowMajor;
    if (node.input(kPastKeys) != nullptr) {
        inputs[kKeys] = inputs[kValues] = inputs[kPastKeys] = inputs[kPastValues] = kContiguousRows;
    }
    return {inputs, kContiguousRows, std::bind_front(prepare_attention, node.parameters.as<AttentionParameters>())};
}

}  // namespace

std::vector<KernelEntry> attention_entries() {
    return {{kAttention, bind_attention, only_float32}};
}

}  // namespace sardonyx::cpu
