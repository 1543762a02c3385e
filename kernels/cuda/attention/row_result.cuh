#pragma once

#include "kernels/cuda/attention/online_softmax.cuh"
#include "kernels/cuda/attention/shared_head.cuh"
#include "kernels/cuda/device/pieces.cuh"

namespace sardonyx::cuda {

/// A thread finishes a run of so many columns of a row at once.
inline constexpr int kResultLanes = 8;

/// To global memory, which has `room` elements.
template <typename T>
SARDONYX_DEVICE void store_run(T* address, int64_t room, const float (&run)[kResultLanes]) {
#pragma unroll
    for (int first = 0; first < kResultLanes; first += kPackLanes<T>) {
        Piece<T>::of_floats(run + first)
            .store(address + first, 1, static_cast<int>(least(room - first, kPackLanes<T>)));
    }
}

/// Computes and writes a run of one row's result by the definition, a key at a time. It is for what tensor cores get
/// wrong: a weight of zero does not keep a hidden NaN out of their sums, and a split infinity is NaN.
SARDONYX_DEVICE_CALL void attend_by_definition(const AttentionProblem& problem, const Addresses& at,
                                               std::uint32_t head_index, std::uint32_t row, int64_t first_column) {
    using enum attention_input::Index;
    const SharedHead head(problem, at, head_index);
    const AttentionShape& shape = problem.shape;
    const RowKeys keys = head.keys_of(row);
    const int64_t query = head.offset_of(shape.queries, row);
    const int64_t first_key = head.first_token(shape.keys);
    const int64_t first_value = head.first_token(shape.values) + first_column;
    const int64_t count = shape.value_size - first_column;

    RowWeight weight{-kInfinity, 0};
    float sums[kResultLanes] = {};
#pragma unroll 1
    for (int64_t key = keys.seen.reach.begin; key < keys.seen.reach.end && !std::isnan(weight.total); ++key) {
        const bool is_clear = keys.seen.clear.contains(key) && head.is_allowed(keys, key);
        float addend = is_clear ? 0 : keys.seen.penalty;
        const bool is_masked_out = head.is_hiding(addend);
#pragma unroll
        for (size_t which = 0; which < keys.biases.size(); ++which) {
            if (const HeadStrides& bias = shape.biases[which]; bias.is_given()) {
                addend += load_float(bias.type, at.inputs[kBias + which], keys.biases[which] + key * bias.column);
            }
        }
        if (is_masked_out || head.is_hiding(addend)) {
            continue;
        }
        const int slot = head.slot_of(static_cast<int>(key));
        const void* const key_data = head.tokens_with(kKeys, static_cast<int>(key));
        const void* const value_data = head.tokens_with(kValues, static_cast<int>(key));
        float product = 0;
#pragma unroll 1
        for (int64_t column = 0; column < shape.key_size; ++column) {
            product += load_float(shape.queries.type, at.inputs[kQueries], query + column) *
                       load_token_element(shape.keys.type, key_data, first_key + slot * shape.keys.row + column);
        }
        const float score = shape.parameters.softcap > 0 ? head.capped_score(product) : product * shape.scale;
        const float logit = (is_clear || !head.replaces_scores() ? score : 0) + addend;
        const float reference = std::fmax(weight.reference, logit);
        const float correction = relative_weight(weight.reference, reference);
        const float added = relative_weight(logit, reference);
        weight = {reference, weight.total * correction + added};
#pragma unroll
        for (int lane = 0; lane < kResultLanes; ++lane) {
            const int64_t offset = first_value + slot * shape.values.row + least(lane, count - 1);
            sums[lane] = sums[lane] * correction + added * load_token_element(shape.values.type, value_data, offset);
        }
    }

    const float inverse = 1 / (weight.total + head.sink_weight(row, shift_for(weight.reference)));
    const int64_t output = head.offset_of(shape.output, row) + first_column;
#pragma unroll
    for (int lane = 0; lane < kResultLanes; ++lane) {
        if (lane < count) {
            const float result = shape.gives_zeros(weight.total) ? 0 : sums[lane] * inverse;
            store_float(shape.output.type, at.output, output + lane, result);
        }
    }
}

/// One row of the output, once all its keys are in.
template <typename T>
class RowResult {
public:
    SARDONYX_DEVICE RowResult(const SharedHead& head, std::uint32_t row, const RowWeight& weight)
        : head_(head),
          row_(row),
          output_(static_cast<T*>(head.addresses().output) + head.offset_of(head.shape().output, row)),
          inverse_(1 / (weight.total + head.sink_weight(row, shift_for(weight.reference)))),
          gives_zeros_(head.shape().gives_zeros(weight.total)),
          may_be_spoilt_(std::is_same_v<T, float> || weight.total > 0) {}

    /// `sums` are the weighted values from `column` on, and zeros beyond the last.
    SARDONYX_DEVICE void store(int64_t column, const float (&sums)[kResultLanes]) const {
        float results[kResultLanes];
        float checksum = 0;
#pragma unroll
        for (int lane = 0; lane < kResultLanes; ++lane) {
            results[lane] = gives_zeros_ ? 0 : sums[lane] * inverse_;
            checksum += sums[lane];
        }
        if (may_be_spoilt_ && !std::isfinite(checksum)) {
            attend_by_definition(head_.problem(), head_.addresses(), head_.index(), row_, column);
        } else {
            store_run(output_ + column, head_.shape().value_size - column, results);
        }
    }

private:
    const SharedHead& head_;
    std::uint32_t row_;
    T* output_;
    float inverse_;
    bool gives_zeros_;
    bool may_be_spoilt_;  // Scores of 16-bit operands are right, so a total that is NaN or zero is the truth.
};

}  // namespace sardonyx::cuda
