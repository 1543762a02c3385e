#include "kernels/cpu/text/utf8.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/fail.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

bool is_continuation(char byte) {
    return std::countl_one(static_cast<unsigned char>(byte)) == 1;
}

}  // namespace

void decode_utf8(std::string_view text, FunctionRef<void(char32_t)> visit) {
    constexpr int64_t kCyclesPerCharacter = 20;
    CheckpointCounter counter;
    for (size_t start = 0; start < text.size();) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data() + start),
                                                       static_cast<utf8proc_ssize_t>(text.size() - start), &character);
        require(size > 0, "a string is not UTF-8 at byte {}", start);
        visit(static_cast<char32_t>(character));
        counter.add(kCyclesPerCharacter);
        start += size;
    }
    checkpoint(std::ssize(text) * kCyclesPerCharacter);
}

void append_utf8(char32_t character, std::string& text) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const utf8proc_ssize_t size = utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data());
    text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

size_t utf8_character_size(char lead) {
    return std::max(std::countl_one(static_cast<unsigned char>(lead)), 1);
}

size_t utf8_length(std::string_view text) {
    return text.size() - std::ranges::count_if(text, is_continuation);
}

}  // namespace sardonyx::cpu
