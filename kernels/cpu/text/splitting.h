#pragma once

#include <span>
#include <string_view>

#include "core/memory/counted_vector.h"
#include "kernels/cpu/text/pattern.h"
#include "sardonyx/tensor.h"

// Ways to cut a string into pieces, which refer to it.

namespace sardonyx::cpu {

using TextPieces = CountedVector<std::string_view>;

/// An empty delimiter stands for runs of white space, which is then also trimmed from both ends.
TextPieces split_at_delimiter(std::string_view text, std::string_view delimiter, size_t most_splits);

// These three take UTF-8, and drop pieces of fewer than `shortest` characters.
TextPieces split_into_characters(std::string_view text);
TextPieces split_into_matches(std::string_view text, const TextPattern& token, size_t shortest);
TextPieces split_at_matches(std::string_view text, std::span<const TextPattern> separators, size_t shortest);

/// A tensor with a row for each element of `shape`, filled up with `padding` to the length of the longest.
Tensor pad_pieces(std::span<const TextPieces> rows, std::span<const int64_t> shape, std::string_view padding);

}  // namespace sardonyx::cpu
