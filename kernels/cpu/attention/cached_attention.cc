#include "kernels/cpu/attention/cached_attention.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"
#include "kernels/cpu/attention/visible_attention.h"

namespace sardonyx::cpu {
namespace {

constexpr size_t kKeys = 0;
constexpr size_t kValues = 1;

/// An axis that is missing or has one element repeats.
std::array<int64_t, 3> steps_of(const Geometry& tensor) {
    std::array<int64_t, 3> steps{};
    for (size_t axis = 0; axis + 1 < tensor.rank(); ++axis) {
        steps[axis + 4 - tensor.rank()] = tensor.shape[axis] == 1 ? 0 : tensor.strides[axis];
    }
    return steps;
}

}  // namespace

bool CachedAttention::suits(const CachedAttentionShape& shape) {
    const Shape& output = shape.output.shape;
    const int64_t length = shape.past_length + shape.fresh[kKeys].shape[2];
    const auto fits = [&](const Geometry& fresh) {
        return fresh.shape[0] == output[0] && fresh.shape[2] == shape.fresh[kKeys].shape[2];
    };
    const bool has_whole_rows = !shape.mask || (shape.mask->rank() > 0 && shape.mask->shape.back() == length &&
                                                shape.mask->strides.back() == 1);
    return output[2] <= kMaxUnpackedQueries && length > 0 && has_whole_rows && std::ranges::all_of(shape.fresh, fits);
}

CachedAttention::CachedAttention(const CachedAttentionShape& shape, int threads)
    : batch_(shape.output.shape[0]),
      heads_(shape.output.shape[1]),
      group_(heads_ / shape.fresh[kKeys].shape[1]),
      queries_(shape.output.shape[2]),
      past_length_(shape.past_length),
      fresh_length_(shape.fresh[kKeys].shape[2]),
      sizes_{shape.fresh[kKeys].shape[3], shape.fresh[kValues].shape[3]},
      query_steps_(steps_of(shape.queries)),
      fresh_steps_{steps_of(shape.fresh[kKeys]), steps_of(shape.fresh[kValues])},
      output_steps_(steps_of(shape.output)),
      scale_(shape.scale),
      zero_nan_(shape.zero_nan),
      skips_hidden_(shape.skips_hidden),
      workspace_size_(round_up(past_length_ + fresh_length_ + sizes_[kValues], kFloatsPerLine)),
      threads_(threads) {
    if (shape.mask) {
        mask_steps_ = steps_of(*shape.mask);
    }
}

size_t CachedAttention::scratch_size() const {
    return static_cast<size_t>(checked_multiply<int64_t>(threads_ * sizeof(float), workspace_size_));
}

CachedAttention::Tokens CachedAttention::tokens_of(const CachedAttentionOperands& operands, size_t part,
                                                   int64_t head) const {
    const int64_t size = sizes_[part];
    const Steps& steps = fresh_steps_[part];
    const float* const fresh = operands.fresh[part] + head / heads_ * steps[0] + head % heads_ / group_ * steps[1];
    return {{operands.past[part] + head / group_ * past_length_ * size, past_length_, size, size},
            {fresh, fresh_length_, size, steps[2]}};
}

void CachedAttention::run(const CachedAttentionOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const int64_t cost = (queries_ + 1) * (past_length_ + fresh_length_) * (sizes_[kKeys] + sizes_[kValues]) / 6;
    pool.parallel_for(batch_ * heads_, cost, [&](WorkRange heads) {
        for (int64_t head = heads.begin; head < heads.end; ++head) {
            attend(operands, head, reinterpret_cast<float*>(scratch) + heads.thread * workspace_size_);
            for (const size_t part : {kKeys, kValues}) {
                copy_share(tokens_of(operands, part, head), head, operands.present[part]);
            }
        }
    });
}

void CachedAttention::attend(const CachedAttentionOperands& operands, int64_t head, float* workspace) const {
    const VectorKernels& kernels = vector_kernels();
    const Tokens keys = tokens_of(operands, kKeys, head);
    const Tokens values = tokens_of(operands, kValues, head);
    float* const scores = workspace;
    float* const fresh_sum = scores + past_length_ + fresh_length_;
    for (int64_t row = 0; row < queries_; ++row) {
        const auto offset = [&](const Steps& steps) {
            return head / heads_ * steps[0] + head % heads_ * steps[1] + row * steps[2];
        };
        const float* const query = operands.queries + offset(query_steps_);
        float* const output = operands.output + offset(output_steps_);
        const float* const mask = operands.mask != nullptr ? operands.mask + offset(mask_steps_) : nullptr;
        kernels.score_keys(query, keys.past, scores);
        kernels.score_keys(query, keys.fresh, scores + past_length_);
        kernels.softmax({.input = scores,
                         .output = scores,
                         .count = past_length_ + fresh_length_,
                         .scale = scale_,
                         .mask = mask,
                         .zero_nan = zero_nan_});
        kernels.weigh_values(scores, values.past, output);
        kernels.weigh_values(scores + past_length_, values.fresh, fresh_sum);
        kernels.apply_binary(BinaryKind::kAdd, output, fresh_sum, output, sizes_[kValues]);
        if (skips_hidden_ && has_nan(output, sizes_[kValues])) {
            attend_to_visible(query, keys, values, mask, output);
        }
    }
}

void CachedAttention::attend_to_visible(const float* query, const Tokens& keys, const Tokens& values, const float* mask,
                                        float* output) const {
    VisibleAttention attention(output, sizes_[kValues]);
    const auto add = [&](const StridedRows& key_rows, const StridedRows& value_rows, int64_t first) {
        attention.add({.key_count = key_rows.count,
                       .key_size = key_rows.length,
                       .keys = {1, key_rows.stride},
                       .values = {value_rows.stride, 1},
                       .mask = MatrixStrides{0, 1},
                       .scale = scale_},
                      {query, key_rows.elements, value_rows.elements, mask + first});
    };
    add(keys.past, values.past, 0);
    add(keys.fresh, values.fresh, past_length_);
    attention.finish();
}

void CachedAttention::copy_share(const Tokens& tokens, int64_t head, float* present) const {
    const int64_t size = tokens.past.length;
    const int64_t member = head % group_;
    float* const rows = present + head / group_ * (past_length_ + fresh_length_) * size;
    const int64_t first = past_length_ * member / group_ * size;
    const int64_t end = past_length_ * (member + 1) / group_ * size;
    std::copy(tokens.past.elements + first, tokens.past.elements + end, rows + first);
    for (int64_t token = 0; member == group_ - 1 && token < fresh_length_; ++token) {
        std::copy_n(tokens.fresh.elements + token * tokens.fresh.stride, size, rows + (past_length_ + token) * size);
    }
}

}  // namespace sardonyx::cpu
