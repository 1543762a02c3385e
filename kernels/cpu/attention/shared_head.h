#pragma once

#include <array>
#include <span>

#include "kernels/common/attention_shape.h"
#include "kernels/cpu/attention/attention_kernels.h"
#include "kernels/cpu/movement/copy.h"

namespace sardonyx::cpu {

/// The addresses of the operator's inputs, with null for an omitted one. Queries and results have contiguous rows.
struct AttentionOperands {
    const float* queries = nullptr;
    const void* keys = nullptr;
    const void* values = nullptr;
    const std::uint8_t* mask = nullptr;
    std::array<const float*, 2> biases{};
    const int64_t* first_positions = nullptr;
    const int64_t* key_bounds = nullptr;
    const float* sinks = nullptr;
    float* output = nullptr;
};

/// What a row sees. Its clear keys are narrowed to those from the first that its mask allows to the last, which leaves
/// nothing to do for most masks.
struct RowKeys : SeenKeys {
    bool has_holes;  ///< Whether the mask is false for some of the clear keys.
};

/// The keys or the values of a shared head.
class Tokens {
public:
    struct Matrix {
        const float* elements;
        MatrixStrides strides;
    };

    Tokens(ElementType type, const void* tensor, int64_t offset, MatrixStrides strides, int64_t size);

    [[nodiscard]] ElementType type() const { return type_; }

    // Both are where the tokens lie if that will do, and otherwise a dense copy in `buffer`.
    [[nodiscard]] Matrix floats(KeyRange tokens, float* buffer) const;
    [[nodiscard]] TokenRows rows(KeyRange tokens, float* buffer, bool takes_halves) const;

    /// A dense copy in float32.
    void copy(KeyRange tokens, float* destination) const;

private:
    [[nodiscard]] const void* at(int64_t token) const { return first_ + token * strides_.row * element_size_; }

    ElementType type_;
    MatrixStrides strides_;
    int64_t element_size_;
    const std::byte* first_;
    int64_t size_;
};

/// One head of the keys and values, and the rows that attend to it. `AttentionShape` says how those are numbered.
class SharedHead {
public:
    /// `index` counts through the whole batch.
    SharedHead(const AttentionShape& shape, const AttentionOperands& operands, int64_t index);

    /// The same rows, reading another copy of the tokens.
    [[nodiscard]] SharedHead reading(const Tokens& keys, const Tokens& values) const;

    [[nodiscard]] const Tokens& keys() const { return keys_; }
    [[nodiscard]] const Tokens& values() const { return values_; }
    [[nodiscard]] const float* query(int64_t row) const { return queries_ + offset_of(shape_.queries, row); }
    [[nodiscard]] float* result(int64_t row) const { return output_ + offset_of(shape_.output, row); }
    [[nodiscard]] const float* first_bias(int64_t row) const { return biases_[0] + offset_of(shape_.biases[0], row); }

    [[nodiscard]] bool has_bias() const { return shape_.biases[0].is_given(); }
    [[nodiscard]] bool has_one_bias_for_all_rows() const;
    [[nodiscard]] bool all_rows_see_alike() const;

    /// Whether a result that is NaN may be so only because a hidden key had a weight of zero.
    [[nodiscard]] bool may_hide_keys() const;

    /// It covers that of every row.
    [[nodiscard]] KeyRange reach() const {
        return shape_.reach_of(0, shape_.query_count - 1, first_position_, bounds_);
    }

    void find_seen_keys(int64_t first_row, std::span<RowKeys> rows) const;

    /// Sets the largest logit and the total weight of some rows to what they are before the first key.
    void start_softmax(int64_t first_row, int64_t rows, float* largest, float* totals, bool with_sinks) const;

    /// Writes what the biases, if they are wanted, and the holes in the mask add to a row's scores.
    void write_addends(int64_t row, const RowKeys& seen, KeyRange keys, bool with_biases, float* addends) const;

    /// Applies the softcap, if there is one. Returns the scale that is still to be applied.
    float cap_scores(float* scores, int64_t count) const;

private:
    struct Allowed {
        KeyRange keys;
        bool has_holes;
    };

    [[nodiscard]] int64_t offset_of(const HeadStrides& operand, int64_t row) const {
        return shape_.group == 1 ? row * operand.row
                                 : row / shape_.group * operand.row + row % shape_.group * operand.head;
    }

    [[nodiscard]] Tokens tokens_of(const void* tensor, const HeadStrides& operand, int64_t size) const;
    [[nodiscard]] bool is_same_for_all_rows(const HeadStrides& operand) const;
    [[nodiscard]] Allowed allowed_by_mask(int64_t row, KeyRange keys) const;

    template <typename T>
    T* first_row_of(T* tensor, const HeadStrides& operand) const {
        return tensor != nullptr ? tensor + shape_.offset(operand, entry_, head_ * shape_.group) : nullptr;
    }

    const AttentionShape& shape_;
    int64_t entry_;
    int64_t head_;
    Tokens keys_;
    Tokens values_;
    const float* queries_;
    const std::uint8_t* mask_;
    std::array<const float*, 2> biases_;
    const float* sinks_;
    float* output_;
    int64_t first_position_;
    KeyRange bounds_;
};

/// For `Masking::kSelectsPenalty`: zeroes the scores whose penalty is not zero, so that adding that is selecting it.
void drop_penalized_scores(const float* penalties, int64_t count, float* scores);

bool has_nan(const float* elements, int64_t count);

}  // namespace sardonyx::cpu
