// Caches, rotary embedding and linear attention.

#include <cmath>

#include "graph/ops/nn/decoding.h"
#include "kernels/cpu/attention/kv_cache.h"
#include "kernels/cpu/attention/linear_attention.h"
#include "kernels/cpu/attention/rope.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Routine prepare_cache(const Signature& signature) {
    const auto execute = [shape = CacheShape::of(signature.inputs[0], signature.inputs[1], signature.output),
                          lengths = static_cast<size_t>(signature.inputs[2].shape[0])](const Operands& operands) {
        const CacheUpdate update{shape, operands.input(0), operands.input(1), operands.output};
        update.append({operands.input<int64_t>(2), lengths}, *operands.input<int64_t>(3), operands.pool);
    };
    return {.execute = execute, .extended_input = signature.has(0) ? std::optional<size_t>(0) : std::nullopt};
}

Routine prepare_slide(const Signature& signature) {
    const int64_t window = signature.node.parameters.as<SlideCacheParameters>().window;
    const auto execute =
        [shape = SlidingCacheShape::of(signature.inputs[0], signature.inputs[1], signature.outputs[1], window),
         lengths = static_cast<size_t>(signature.inputs[2].shape[0])](const Operands& operands) {
            const CacheSlide slide{shape, operands.input(0), operands.input(1), operands.output, operands.result(1)};
            slide.run({operands.input<int64_t>(2), lengths}, operands.result<int64_t>(2), operands.pool);
        };
    return {.execute = execute, .extended_input = 0};
}

Kernel bind_rotation(const Node& node) {
    const auto prepare = [rope = node.parameters.as<RopeParameters>()](const Signature& signature) {
        return Routine{[shape = RopeShape::of(rope, signature.inputs, signature.output)](const Operands& operands) {
            rotate_pairs(shape,
                         {operands.input<float>(0), operands.input<float>(1), operands.input<float>(2),
                          operands.input<int64_t>(3), operands.result<float>()},
                         operands.pool);
        }};
    };
    return {{kContiguousRows, kRowMajor}, kContiguousRows, prepare};
}

Routine prepare_half_rotation(const Signature& signature) {
    return {[rotation = Rope(signature.inputs, signature.output)](const Operands& operands) {
        rotation.run(operands.inputs, operands.result<float>(), operands.pool);
    }};
}

Routine prepare_linear_attention(const Signature& signature) {
    const std::optional<float> scale = signature.node.parameters.as<LinearAttentionParameters>().scale;
    const auto shape = LinearAttentionShape::of(signature.inputs, scale);
    return {[shape](const Operands& operands) {
        const auto input = [&](size_t index) { return operands.input<float>(index); };
        attend_linearly(shape,
                        {input(0), input(1), input(2), input(3), input(4), input(5), operands.result<float>(0),
                         operands.result<float>(1), operands.result<float>(2)},
                        operands.pool);
    }};
}

}  // namespace

std::vector<KernelEntry> decoding_entries() {
    return {
        {"UpdateCache", Kernel{{kRowMajor, kContiguousRows, kRowMajor}, kRowMajor, prepare_cache}},
        {"SlideCache", Kernel{{kRowMajor, kContiguousRows, kRowMajor}, kRowMajor, prepare_slide}},
        {"RotatePairs", bind_rotation, nearest_wide_float},
        {"RotateHalves", Kernel{{kContiguousRows}, kContiguousRows, prepare_half_rotation}},
        {"LinearAttention", Kernel{{kRowMajor}, kRowMajor, prepare_linear_attention}, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
