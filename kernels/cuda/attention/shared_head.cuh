#pragma once

#include <array>
#include <cmath>
#include <limits>

#include "kernels/cuda/attention/attention.h"
#include "kernels/cuda/device/numbers.cuh"

namespace sardonyx::cuda {

/// An attention whose shared heads, rows and keys can each be counted in 30 bits.
struct AttentionProblem {
    AttentionShape shape;
    Divisor shared_heads;
    Divisor group;
    bool has_ranges;  ///< A window or bounds. Without them, a block starts sooner.
    PageTable pages;
};

/// Of a key or a value, which may be the int8 codes of a quantised cache.
SARDONYX_DEVICE float load_token_element(ElementType type, const void* data, int64_t offset) {
    return type == ElementType::kInt8 ? static_cast<const std::int8_t*>(data)[offset] : load_float(type, data, offset);
}

/// A `KeyRange` in half the registers.
struct KeySpan {
    int begin = 0;
    int end = 0;

    KeySpan() = default;
    constexpr KeySpan(int first, int beyond) : begin(first), end(beyond) {}
    constexpr explicit KeySpan(const KeyRange& keys)
        : KeySpan(static_cast<int>(keys.begin), static_cast<int>(keys.end)) {}
};

/// A call, so that its divisions stay out of the kernels: a batch of more than one axis is rare.
SARDONYX_DEVICE_CALL int64_t offset_in_batch(const AttentionShape& shape, const HeadStrides& operand, int64_t entry) {
    return shape.offset(operand, entry, 0);
}

/// Where a row finds its mask and biases, and what it sees.
struct RowKeys {
    int64_t mask;
    std::array<int64_t, 2> biases;
    SeenKeys seen;
};

/// One head of the keys and values, and the rows that attend to it. `AttentionShape` says how those are numbered. The
/// addresses are those of the operator's inputs.
class SharedHead {
public:
    /// `index` counts through the whole batch.
    SARDONYX_DEVICE SharedHead(const AttentionProblem& problem, const Addresses& at, std::uint32_t index)
        : problem_(problem), at_(at), entry_(index), head_(problem.shared_heads.take_coordinate(entry_)) {}

    [[nodiscard]] SARDONYX_DEVICE const AttentionProblem& problem() const { return problem_; }
    [[nodiscard]] SARDONYX_DEVICE const AttentionShape& shape() const { return problem_.shape; }
    [[nodiscard]] SARDONYX_DEVICE const Addresses& addresses() const { return at_; }
    [[nodiscard]] SARDONYX_DEVICE std::uint32_t index() const { return entry_ * problem_.shared_heads.value() + head_; }

    [[nodiscard]] SARDONYX_DEVICE bool is_paged() const { return problem_.pages.width > 0; }

    /// The keys or the values that include this one,
    [[nodiscard]] SARDONYX_DEVICE const void* tokens_with(attention_input::Index input, int key) const {
        return is_paged() ? problem_.pages.tokens(at_, input, entry_, static_cast<unsigned>(key)) : at_.inputs[input];
    }

    /// and its place among them.
    [[nodiscard]] SARDONYX_DEVICE int slot_of(int key) const {
        return is_paged() ? key & static_cast<int>(kPageTokens - 1) : key;
    }

    /// Of the keys or the values.
    [[nodiscard]] SARDONYX_DEVICE int64_t first_token(const HeadStrides& operand) const {
        return entry_offset(operand) + head_ * operand.head;
    }

    /// Of any other operand. A row lies `from_first_row` behind it.
    [[nodiscard]] SARDONYX_DEVICE int64_t first_row(const HeadStrides& operand) const {
        return entry_offset(operand) + head_ * shape().group * operand.head;
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t from_first_row(const HeadStrides& operand, std::uint32_t row) const {
        const std::uint32_t member = problem_.group.take_coordinate(row);
        return member * operand.head + row * operand.row;
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t offset_of(const HeadStrides& operand, std::uint32_t row) const {
        return operand.is_given() ? first_row(operand) + from_first_row(operand, row) : 0;
    }

    /// The keys that these rows may need.
    [[nodiscard]] SARDONYX_DEVICE KeySpan reach(std::uint32_t first, std::uint32_t last) const {
        if (!problem_.has_ranges) {
            return {0, static_cast<int>(shape().key_count)};
        }
        const Divisor& group = problem_.group;
        return KeySpan(shape().reach_of(group.quotient(first), group.quotient(last), first_position(), bounds()));
    }

    [[nodiscard]] SARDONYX_DEVICE RowKeys keys_of(std::uint32_t row) const {
        RowKeys found{
            offset_of(shape().mask, row), {offset_of(shape().biases[0], row), offset_of(shape().biases[1], row)}, {}};
        KeyRange window{0, shape().key_count};
        KeyRange clear = window;
        if (problem_.has_ranges) {
            window = shape().window_of(problem_.group.quotient(row), first_position());
            clear = window.within(bounds());
        }
        // Only here does it matter whether the mask leaves any key at all.
        while (shape().parameters.masking == Masking::kPenalizesPadding && !clear.empty() &&
               !is_allowed(found, clear.begin)) {
            ++clear.begin;
        }
        found.seen = shape().seen_keys(window, clear);
        return found;
    }

    /// Null if there is none.
    [[nodiscard]] SARDONYX_DEVICE const std::uint8_t* mask() const {
        return static_cast<const std::uint8_t*>(at_.inputs[attention_input::kMask]);
    }

    [[nodiscard]] SARDONYX_DEVICE bool is_allowed(const RowKeys& row, int64_t key) const {
        return mask() == nullptr || mask()[row.mask + key * shape().mask.column] != 0;
    }

    [[nodiscard]] SARDONYX_DEVICE float capped_score(float product) const {
        const float cap = shape().parameters.softcap;
        return cap * std::tanh(product * (shape().scale / cap));
    }

    /// Whether this sum of penalty and biases hides a key. It is one comparison, since NaN equals nothing.
    [[nodiscard]] SARDONYX_DEVICE bool is_hiding(float addend) const {
        return addend == (shape().parameters.hides() ? -kInfinity : std::numeric_limits<float>::quiet_NaN());
    }

    /// Whether a key that is not clear has a score of zero.
    [[nodiscard]] SARDONYX_DEVICE bool replaces_scores() const {
        return shape().parameters.masking == Masking::kSelectsPenalty;
    }

    /// What the row's sink adds to a total of weights that are relative to `shift`.
    [[nodiscard]] SARDONYX_DEVICE float sink_weight(std::uint32_t row, float shift) const {
        const void* const sinks = at_.inputs[attention_input::kSinks];
        if (sinks == nullptr) {
            return 0;
        }
        const int64_t query_head = head_ * shape().group + problem_.group.take_coordinate(row);
        return std::exp(load_float(shape().output.type, sinks, query_head) - shift);
    }

private:
    [[nodiscard]] SARDONYX_DEVICE int64_t entry_offset(const HeadStrides& operand) const {
        return entry_ < shape().entry_sizes[0] ? entry_ * operand.entries[0]
                                               : offset_in_batch(shape(), operand, entry_);
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t first_position() const {
        return shape().first_position(entry_,
                                      static_cast<const int64_t*>(at_.inputs[attention_input::kFirstPositions]));
    }

    [[nodiscard]] SARDONYX_DEVICE KeyRange bounds() const {
        return shape().bounds_of(entry_, static_cast<const int64_t*>(at_.inputs[attention_input::kKeyBounds]));
    }

    const AttentionProblem& problem_;
    const Addresses& at_;
    std::uint32_t entry_;
    std::uint32_t head_;
};

}  // namespace sardonyx::cuda
