// Attention, with its caches and rotary embedding.

#include "graph/ops/nn/attention.h"
#include "graph/ops/nn/decoding.h"
#include "kernels/common/attention_geometry.h"
#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/attention/token_positions.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

Kernel bind_attention(const BindRequest& request) {
    using enum attention_input::Index;
    static_assert(kSinks < kMaxInputs);
    std::vector<Access> inputs(kSinks + 1, kAnyStrides);
    inputs[kFirstPositions] = inputs[kKeyBounds] = inputs[kSinks] = kRowMajor;
    return kernel_of(inputs, kContiguousRows,
                     [parameters = request.node.parameters.as<AttentionParameters>(),
                      device = request.device.settings().traits](const Signature& signature) {
                         return attend(attention_shape(parameters, signature.inputs, signature.outputs), device);
                     });
}

const char* attention_with_a_past(const Node& node) {
    return node.input(attention_input::kPastKeys) != nullptr ? "that grows its cache" : nullptr;
}

Job plan_cache(const Signature& signature) {
    return update_cache(CacheShape::of(signature.inputs[0], signature.inputs[1], signature.output),
                        signature.inputs[2].element_count() > 1);
}

Kernel bind_rotation(const BindRequest& request) {
    const auto plan = [rope = request.node.parameters.as<RopeParameters>()](const Signature& signature) {
        return rotate_pairs(RopeShape::of(rope, signature.inputs, signature.output), signature.output.type);
    };
    return kernel_of({kContiguousRows, kRowMajor}, kContiguousRows, plan);
}

}  // namespace

std::vector<KernelEntry> decoding_entries() {
    return {
        {kAttention, bind_attention, is_device_float, attention_with_a_past},
        {"UpdateCache", kernel_of({kRowMajor, kContiguousRows, kRowMajor}, kRowMajor, plan_cache), is_computable},
        {"RotatePairs", bind_rotation, is_device_float},
    };
}

}  // namespace sardonyx::cuda
