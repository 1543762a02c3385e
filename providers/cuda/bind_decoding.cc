// Attention, with its caches and rotary embedding, and sampling.

#include <utility>

#include "graph/ops/nn/attention.h"
#include "graph/ops/nn/decoding.h"
#include "graph/ops/nn/generating.h"
#include "kernels/common/attention_geometry.h"
#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/attention/kv_cache.h"
#include "kernels/cuda/attention/paged_attention.h"
#include "kernels/cuda/attention/rope.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/sampling/token_sampling.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

using enum attention_input::Index;

Job plan_attention(const AttentionParameters& parameters, const DeviceTraits& device, const Signature& signature) {
    Job job = attend(attention_shape(parameters, signature.inputs, signature.outputs), device);
    if (!signature.has(kPastKeys)) {
        return job;
    }
    const auto cache = [&](size_t past, size_t fresh) {
        return CacheShape::of(signature.inputs[past], signature.inputs[fresh], signature.outputs[fresh]);
    };
    return after_joining_past({cache(kPastKeys, kKeys), cache(kPastValues, kValues)}, std::move(job));
}

Kernel bind_attention(const BindRequest& request) {
    static_assert(kPastValues < kMaxInputs);
    std::vector<Access> inputs(kPastValues + 1, kContiguousRows);
    inputs[kMask] = inputs[kBias] = inputs[kSecondBias] = kAnyStrides;
    inputs[kFirstPositions] = inputs[kKeyBounds] = inputs[kSinks] = kRowMajor;
    return kernel_of(inputs, kContiguousRows,
                     std::bind_front(plan_attention, request.node.parameters.as<AttentionParameters>(),
                                     request.device.settings().traits));
}

Kernel bind_paged_attention(const BindRequest& request) {
    const auto plan = [parameters = request.node.parameters.as<PagedAttentionParameters>(),
                       device = request.device.settings().traits](const Signature& signature) {
        return attend_to_pages(parameters, signature.inputs, signature.output, device);
    };
    return kernel_of({kContiguousRows, kContiguousRows, kContiguousRows, kRowMajor}, kContiguousRows, plan);
}

Job plan_sampling(const Signature& signature) {
    const Shape& logits = signature.inputs[0].shape;
    return sample_tokens(logits[0], logits[1], signature.inputs[2].shape[1]);
}

Routine prepare_cache(const Signature& signature) {
    const CacheShape shape = CacheShape::of(signature.inputs[0], signature.inputs[1], signature.output);
    Routine routine = routine_of(update_cache(shape, signature.inputs[2].element_count() > 1));
    if (signature.has(0)) {
        routine.extended_input = 0;
    }
    return routine;
}

Routine prepare_slide(const Signature& signature) {
    const int64_t window = signature.node.parameters.as<SlideCacheParameters>().window;
    const auto shape = SlidingCacheShape::of(signature.inputs[0], signature.inputs[1], signature.outputs[1], window);
    Routine routine = routine_of(slide_cache(shape, signature.inputs[2].element_count() > 1));
    routine.extended_input = 0;
    return routine;
}

Kernel bind_rotation(const BindRequest& request) {
    const auto plan = [rope = request.node.parameters.as<RopeParameters>()](const Signature& signature) {
        return rotate_pairs(RopeShape::of(rope, signature.inputs, signature.output), signature.output.type);
    };
    return kernel_of({kContiguousRows, kRowMajor}, kContiguousRows, plan);
}

Job plan_half_rotation(const Signature& signature) {
    return rotate_halves(signature.inputs, signature.output);
}

}  // namespace

std::vector<KernelEntry> decoding_entries() {
    return {
        {kAttention, bind_attention, is_device_float},
        {kPagedAttention, bind_paged_attention, is_device_float},
        {kSampleTokens, kernel_of({kRowMajor}, kRowMajor, plan_sampling), is_device_number},
        {"UpdateCache", Kernel{{kRowMajor, kContiguousRows, kRowMajor}, kRowMajor, prepare_cache}, is_computable},
        {"SlideCache", Kernel{{kRowMajor, kContiguousRows, kRowMajor}, kRowMajor, prepare_slide}, is_computable},
        {"RotatePairs", bind_rotation, is_device_float},
        {"RotateHalves", kernel_of({kContiguousRows}, kContiguousRows, plan_half_rotation), is_device_float},
    };
}

}  // namespace sardonyx::cuda
