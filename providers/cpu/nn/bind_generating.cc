// Paged attention and sampling.

#include <cstring>

#include "graph/ops/nn/generating.h"
#include "kernels/cpu/attention/paged_attention.h"
#include "kernels/cpu/reduce/token_sampling.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

using enum attention_input::Index;

Routine prepare_paged_attention(const Signature& signature) {
    const PagedAttention attention(signature.node.parameters.as<PagedAttentionParameters>(), signature.inputs,
                                   signature.output, signature.threads);
    const auto execute = [attention](const Operands& operands) {
        attention.run({operands.input<float>(kQueries), operands.input<float>(kKeys), operands.input<float>(kValues),
                       operands.input<int64_t>(kFirstPositions), operands.input<int64_t>(kKeyBounds),
                       operands.input<float>(kSinks), operands.input<int64_t>(kPagesInput), operands.result<float>()},
                      operands.scratch, operands.pool);
    };
    return {execute, attention.scratch_size()};
}

Routine prepare_sampling(const Signature& signature) {
    const int64_t vocabulary = signature.inputs[0].shape[1];
    const auto execute = [vocabulary, rows = signature.inputs[0].shape[0],
                          width = signature.inputs[2].shape[1]](const Operands& operands) {
        operands.pool.parallel_for(rows, 2 * vocabulary, [&](WorkRange range) {
            for (int64_t row = range.begin; row < range.end; ++row) {
                SamplingNumbers numbers{};
                std::memcpy(&numbers, operands.input<float>(1) + row * kSamplingNumbers, sizeof(numbers));
                const std::span counts(operands.input<int64_t>(2) + row * width, width);
                const SampledToken sampled =
                    sample_token(std::span(operands.input<float>(0) + row * vocabulary, vocabulary), numbers,
                                 {counts[0], counts[1]}, counts.subspan(kSamplingCounts),
                                 reinterpret_cast<float*>(operands.scratch) + 2 * vocabulary * range.thread);
                operands.result<int64_t>(0)[row] = sampled.token;
                operands.result<float>(1)[row] = sampled.log_probability;
            }
        });
    };
    return {execute, storage_size(ElementType::kFloat32, 2 * vocabulary * signature.threads)};
}

}  // namespace

std::vector<KernelEntry> generating_entries() {
    return {
        {kPagedAttention,
         Kernel{
             {kContiguousRows, kContiguousRows, kContiguousRows, kRowMajor}, kContiguousRows, prepare_paged_attention},
         only_float32},
        {kSampleTokens, Kernel{{kRowMajor}, kRowMajor, prepare_sampling}},
    };
}

}  // namespace sardonyx::cpu
