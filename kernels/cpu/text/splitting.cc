#include "kernels/cpu/text/splitting.h"

#include <algorithm>
#include <cstring>

#include "core/tensor/shape.h"
#include "core/tensor/string_elements.h"
#include "kernels/cpu/text/utf8.h"

namespace sardonyx::cpu {
namespace {

constexpr std::string_view kWhiteSpace = " \t\n\v\f\r";
constexpr int64_t kCyclesPerPiece = 100;

void add_piece(std::string_view piece, TextPieces& pieces) {
    pieces.push_back(piece);
    checkpoint(kCyclesPerPiece + std::ssize(piece));
}

TextPieces split_at_white_space(std::string_view text, size_t most_splits) {
    TextPieces pieces;
    text = text.substr(0, text.find_last_not_of(kWhiteSpace) + 1);
    for (size_t start = text.find_first_not_of(kWhiteSpace); start != std::string_view::npos;) {
        const size_t end = pieces.size() < most_splits ? text.find_first_of(kWhiteSpace, start) : text.size();
        add_piece(text.substr(start, end - start), pieces);
        start = text.find_first_not_of(kWhiteSpace, end);
    }
    return pieces;
}

/// The position after the character at `position`, which is past the end if there is none.
size_t after_character(std::string_view text, size_t position) {
    return position + (position < text.size() ? utf8_character_size(text[position]) : 1);
}

/// A search may read all the rest of the text, however short its match.
std::optional<std::string_view> find_counted(const TextPattern& pattern, std::string_view text, size_t start) {
    checkpoint(kCyclesPerPiece + std::ssize(text) - static_cast<int64_t>(start));
    return pattern.find(text, start);
}

/// `std::string_view::find` is quadratic in a long delimiter.
size_t find_delimiter(std::string_view text, std::string_view delimiter) {
    const void* found = memmem(text.data(), text.size(), delimiter.data(), delimiter.size());
    return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

void append_separated(std::string_view text, const TextPattern& separator, size_t shortest, TextPieces& pieces) {
    for (size_t start = 0; start <= text.size();) {
        const std::optional<std::string_view> match = find_counted(separator, text, start);
        const size_t end = match ? static_cast<size_t>(match->data() - text.data()) : text.size();
        if (const std::string_view piece = text.substr(start, end - start); utf8_length(piece) >= shortest) {
            add_piece(piece, pieces);
        }
        start = match && !match->empty() ? end + match->size() : after_character(text, end);
    }
}

}  // namespace

TextPieces split_at_delimiter(std::string_view text, std::string_view delimiter, size_t most_splits) {
    if (delimiter.empty()) {
        return split_at_white_space(text, most_splits);
    }
    TextPieces pieces;
    for (size_t end = find_delimiter(text, delimiter); end != std::string_view::npos && pieces.size() < most_splits;
         end = find_delimiter(text, delimiter)) {
        add_piece(text.substr(0, end), pieces);
        text.remove_prefix(end + delimiter.size());
    }
    add_piece(text, pieces);
    return pieces;
}

TextPieces split_into_characters(std::string_view text) {
    TextPieces pieces;
    for (size_t start = 0; start < text.size(); start = after_character(text, start)) {
        add_piece(text.substr(start, utf8_character_size(text[start])), pieces);
    }
    return pieces;
}

TextPieces split_into_matches(std::string_view text, const TextPattern& token, size_t shortest) {
    TextPieces pieces;
    size_t start = 0;
    while (const std::optional<std::string_view> match = find_counted(token, text, start)) {
        const auto position = static_cast<size_t>(match->data() - text.data());
        if (!match->empty() && utf8_length(*match) >= shortest) {
            add_piece(*match, pieces);
            start = position + match->size();
        } else {
            start = after_character(text, position);
        }
    }
    return pieces;
}

TextPieces split_at_matches(std::string_view text, std::span<const TextPattern> separators, size_t shortest) {
    TextPieces pieces{text};
    for (const TextPattern& separator : separators) {
        TextPieces smaller;
        for (const std::string_view piece : pieces) {
            append_separated(piece, separator, shortest, smaller);
        }
        pieces = std::move(smaller);
    }
    return pieces;
}

Tensor pad_pieces(std::span<const TextPieces> rows, std::span<const int64_t> shape, std::string_view padding) {
    int64_t width = 0;
    for (const TextPieces& row : rows) {
        width = std::max<int64_t>(width, std::ssize(row));
    }
    Shape padded_shape(shape);
    padded_shape.push_back(width);
    Tensor padded(ElementType::kString, padded_shape);
    size_t next = 0;
    for (const TextPieces& row : rows) {
        for (int64_t column = 0; column < width; ++column) {
            set_string(padded, next++, column < std::ssize(row) ? row[column] : padding);
        }
    }
    return padded;
}

}  // namespace sardonyx::cpu
