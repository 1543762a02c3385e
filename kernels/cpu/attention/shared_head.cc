#include "kernels/cpu/attention/shared_head.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/tensor/element_traits.h"
#include "kernels/cpu/elementwise/element_reader.h"

namespace sardonyx::cpu {
namespace {

constexpr auto kWordSize = static_cast<int64_t>(sizeof(std::uint64_t));

bool is_false_word(const std::uint8_t* flags) {
    std::uint64_t word = 0;
    std::memcpy(&word, flags, kWordSize);
    return word == 0;
}

/// Takes the keys whose flags are false off both ends.
KeyRange without_false_ends(const std::uint8_t* flags, int64_t step, KeyRange keys) {
    while (step == 1 && keys.size() >= kWordSize && is_false_word(flags + keys.begin)) {
        keys.begin += kWordSize;
    }
    while (step == 1 && keys.size() >= kWordSize && is_false_word(flags + keys.end - kWordSize)) {
        keys.end -= kWordSize;
    }
    while (!keys.empty() && flags[keys.begin * step] == 0) {
        ++keys.begin;
    }
    while (!keys.empty() && flags[(keys.end - 1) * step] == 0) {
        --keys.end;
    }
    return keys.empty() ? KeyRange() : keys;
}

/// Calls `body(index, element)` in a loop that is vectorised where the elements are contiguous.
template <typename T, typename Body>
void for_each_strided(const T* elements, int64_t step, int64_t count, const Body& body) {
    if (step == 1) {
        for (int64_t index = 0; index < count; ++index) {
            body(index, elements[index]);
        }
        return;
    }
    for (int64_t index = 0; index < count; ++index) {
        body(index, elements[index * step]);
    }
}

}  // namespace

Tokens::Tokens(ElementType type, const void* tensor, int64_t offset, MatrixStrides strides, int64_t size)
    : type_(type),
      strides_(strides),
      element_size_(static_cast<int64_t>(element_size(type))),
      first_(static_cast<const std::byte*>(tensor) + offset * element_size_),
      size_(size) {}

Tokens::Matrix Tokens::floats(KeyRange tokens, float* buffer) const {
    if (type_ == ElementType::kFloat32) {
        return {static_cast<const float*>(at(tokens.begin)), strides_};
    }
    copy(tokens, buffer);
    return {buffer, {size_, 1}};
}

TokenRows Tokens::rows(KeyRange tokens, float* buffer, bool takes_halves) const {
    const bool are_halves = takes_halves && type_ == ElementType::kFloat16;
    if (strides_.column == 1 && (are_halves || type_ == ElementType::kFloat32)) {
        return {at(tokens.begin), tokens.size(), size_, strides_.row, are_halves};
    }
    copy(tokens, buffer);
    return {buffer, tokens.size(), size_, size_};
}

void Tokens::copy(KeyRange tokens, float* destination) const {
    if (type_ == ElementType::kFloat32) {
        return copy_matrix(sizeof(float), tokens.size(), size_, at(tokens.begin), strides_, destination, {size_, 1});
    }
    const Converter widen = converter(type_, ElementType::kFloat32);
    const int64_t at_once = strides_.column == 1 && strides_.row == size_ ? tokens.size() : 1;
    for (int64_t token = 0; token < tokens.size() && size_ > 0; token += at_once) {
        widen(at(tokens.begin + token), strides_.column, destination + token * size_, at_once * size_);
    }
}

SharedHead::SharedHead(const AttentionShape& shape, const AttentionOperands& operands, int64_t index)
    : shape_(shape),
      entry_(index / shape.shared_heads),
      head_(index % shape.shared_heads),
      keys_(tokens_of(operands.keys, shape.keys, shape.key_size)),
      values_(tokens_of(operands.values, shape.values, shape.value_size)),
      queries_(first_row_of(operands.queries, shape.queries)),
      mask_(first_row_of(operands.mask, shape.mask)),
      biases_{first_row_of(operands.biases[0], shape.biases[0]), first_row_of(operands.biases[1], shape.biases[1])},
      sinks_(operands.sinks != nullptr ? operands.sinks + head_ * shape.group : nullptr),
      output_(first_row_of(operands.output, shape.output)),
      first_position_(shape.first_position(entry_, operands.first_positions)),
      bounds_(shape.bounds_of(entry_, operands.key_bounds)) {}

Tokens SharedHead::tokens_of(const void* tensor, const HeadStrides& operand, int64_t size) const {
    return {operand.type, tensor, shape_.offset(operand, entry_, head_), {operand.row, operand.column}, size};
}

SharedHead SharedHead::reading(const Tokens& keys, const Tokens& values) const {
    SharedHead other = *this;
    other.keys_ = keys;
    other.values_ = values;
    return other;
}

bool SharedHead::is_same_for_all_rows(const HeadStrides& operand) const {
    return operand.row == 0 && (operand.head == 0 || shape_.group == 1);
}

bool SharedHead::has_one_bias_for_all_rows() const {
    return is_same_for_all_rows(shape_.biases[0]) && is_same_for_all_rows(shape_.biases[1]);
}

bool SharedHead::all_rows_see_alike() const {
    return is_same_for_all_rows(shape_.mask) && !shape_.parameters.window.is_bounded();
}

bool SharedHead::may_hide_keys() const {
    const AttentionParameters& parameters = shape_.parameters;
    return parameters.hides() &&
           (shape_.mask.is_given() || has_bias() || parameters.window.is_bounded() || shape_.bound_count > 0);
}

SharedHead::Allowed SharedHead::allowed_by_mask(int64_t row, KeyRange keys) const {
    if (!shape_.mask.is_given() || keys.empty()) {
        return {keys, false};
    }
    const std::uint8_t* const flags = mask_ + offset_of(shape_.mask, row);
    const int64_t step = shape_.mask.column;
    if (step == 0) {
        return {*flags != 0 ? keys : KeyRange(), false};
    }
    const KeyRange allowed = without_false_ends(flags, step, keys);
    return {allowed, step != 1 || std::memchr(flags + allowed.begin, 0, allowed.size()) != nullptr};
}

void SharedHead::find_seen_keys(int64_t first_row, std::span<RowKeys> rows) const {
    const bool shares_mask = is_same_for_all_rows(shape_.mask);
    const Allowed shared = shares_mask ? allowed_by_mask(first_row, bounds_) : Allowed{bounds_, true};
    const auto seen_by = [&](int64_t row) {
        const KeyRange window = shape_.window_of(row / shape_.group, first_position_);
        const KeyRange clear = window.within(shared.keys);
        const Allowed allowed = shared.has_holes ? allowed_by_mask(row, clear) : Allowed{clear, false};
        return RowKeys{shape_.seen_keys(window, allowed.keys), allowed.has_holes};
    };
    if (all_rows_see_alike()) {
        std::ranges::fill(rows, seen_by(first_row));
        return;
    }
    for (int64_t index = 0; index < std::ssize(rows); ++index) {
        rows[index] = seen_by(first_row + index);
    }
}

void SharedHead::start_softmax(int64_t first_row, int64_t rows, float* largest, float* totals, bool with_sinks) const {
    // It is finite, so that a first block that is all hidden gives weights of zero and not NaN.
    std::fill_n(largest, rows, std::numeric_limits<float>::lowest());
    std::fill_n(totals, rows, 0.0F);
    for (int64_t index = 0; with_sinks && sinks_ != nullptr && index < rows; ++index) {
        if (const float sink = sinks_[(first_row + index) % shape_.group]; sink != kMinusInfinity) {
            largest[index] = sink;
            totals[index] = std::exp(sink - sink);  // NOLINT(misc-redundant-expression): NaN unless it is finite.
        }
    }
}

void SharedHead::write_addends(int64_t row, const RowKeys& seen, KeyRange keys, bool with_biases,
                               float* addends) const {
    std::fill_n(addends, keys.size(), 0.0F);
    for (size_t index = 0; with_biases && index < biases_.size() && shape_.biases[index].is_given(); ++index) {
        const HeadStrides& strides = shape_.biases[index];
        for_each_strided(biases_[index] + offset_of(strides, row) + keys.begin * strides.column, strides.column,
                         keys.size(), [=](int64_t key, float bias) { addends[key] += bias; });
    }
    const KeyRange holed = seen.has_holes ? keys.within(seen.clear) : KeyRange();
    if (holed.empty()) {
        return;
    }
    const std::uint8_t* const flags = mask_ + offset_of(shape_.mask, row) + holed.begin * shape_.mask.column;
    float* const first = addends + (holed.begin - keys.begin);
    const float penalty = seen.penalty;
    if (shape_.parameters.hides() && penalty == kMinusInfinity) {
        for_each_strided(flags, shape_.mask.column, holed.size(),
                         [=](int64_t key, std::uint8_t flag) { first[key] = flag != 0 ? first[key] : penalty; });
    } else {
        for_each_strided(flags, shape_.mask.column, holed.size(),
                         [=](int64_t key, std::uint8_t flag) { first[key] += flag != 0 ? 0 : penalty; });
    }
}

float SharedHead::cap_scores(float* scores, int64_t count) const {
    const float cap = shape_.parameters.softcap;
    if (cap > 0) {
        attention_kernels().squash(scores, count, shape_.scale / cap);
        return cap;
    }
    return shape_.scale;
}

void drop_penalized_scores(const float* penalties, int64_t count, float* scores) {
    for (int64_t index = 0; index < count; ++index) {
        scores[index] = penalties[index] == 0 ? scores[index] : 0;
    }
}

bool has_nan(const float* elements, int64_t count) {
    return std::isnan(attention_kernels().largest_magnitude({elements, 1, count, count}));
}

}  // namespace sardonyx::cpu
