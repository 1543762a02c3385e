#include "kernels/cpu/text/utf8.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/fail.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

/// The first character that needs one, two, three and four bytes, and the first beyond Unicode.
constexpr std::array<char32_t, 5> kFirstOfSize{0, 0x80, 0x800, 0x10000, 0x110000};

bool is_continuation(char byte) {
    return std::countl_one(static_cast<unsigned char>(byte)) == 1;
}

bool is_surrogate(char32_t character) {
    return character >= 0xD800 && character <= 0xDFFF;
}

}  // namespace

void decode_utf8(std::string_view text, FunctionRef<void(char32_t)> visit) {
    constexpr int64_t kCyclesPerCharacter = 20;
    CheckpointCounter counter;
    for (size_t start = 0; start < text.size();) {
        const size_t size = utf8_character_size(text[start]);
        bool is_valid = size <= 4 && size <= text.size() - start && !is_continuation(text[start]);
        char32_t character = static_cast<unsigned char>(text[start]) & (0xFFU >> size);
        for (size_t index = 1; is_valid && index < size; ++index) {
            is_valid = is_continuation(text[start + index]);
            character = (character << 6) | (text[start + index] & 0x3F);
        }
        is_valid = is_valid && character >= kFirstOfSize[size - 1] && character < kFirstOfSize[size];
        require(is_valid && !is_surrogate(character), "a string is not UTF-8 at byte {}", start);
        visit(character);
        counter.add(kCyclesPerCharacter);
        start += size;
    }
    checkpoint(std::ssize(text) * kCyclesPerCharacter);
}

void append_utf8(char32_t character, std::string& text) {
    const auto size = std::ranges::upper_bound(kFirstOfSize, character) - kFirstOfSize.begin();
    const unsigned size_mark = size == 1 ? 0 : 0xFF00U >> size;
    text.push_back(static_cast<char>(size_mark | (character >> (6 * (size - 1)))));
    for (auto later = size - 2; later >= 0; --later) {
        text.push_back(static_cast<char>(0x80 | ((character >> (6 * later)) & 0x3F)));
    }
}

size_t utf8_character_size(char lead) {
    return std::max(std::countl_one(static_cast<unsigned char>(lead)), 1);
}

size_t utf8_length(std::string_view text) {
    return text.size() - std::ranges::count_if(text, is_continuation);
}

}  // namespace sardonyx::cpu
