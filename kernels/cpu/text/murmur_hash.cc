#include "kernels/cpu/text/murmur_hash.h"

#include <bit>
#include <cstring>
#include <string>
#include <string_view>

#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

using std::uint32_t;

static_assert(std::endian::native == std::endian::little, "the hash reads its key in little-endian words");

/// Of at most four bytes, padded with zeros.
uint32_t scrambled_word(std::string_view bytes) {
    uint32_t word = 0;
    std::memcpy(&word, bytes.data(), bytes.size());
    return std::rotl(word * 0xCC9E2D51U, 15) * 0x1B873593U;
}

uint32_t murmur_hash(std::string_view key, uint32_t seed) {
    constexpr size_t kWordSize = sizeof(uint32_t);
    uint32_t state = seed;
    std::string_view rest = key;
    for (; rest.size() >= kWordSize; rest.remove_prefix(kWordSize)) {
        state = std::rotl(state ^ scrambled_word(rest.substr(0, kWordSize)), 13) * 5 + 0xE6546B64U;
    }
    state ^= scrambled_word(rest) ^ static_cast<uint32_t>(key.size());
    state = (state ^ (state >> 16)) * 0x85EBCA6BU;
    state = (state ^ (state >> 13)) * 0xC2B2AE35U;
    return state ^ (state >> 16);
}

}  // namespace

Tensor murmur_hashes(const Tensor& keys, uint32_t seed, ElementType type) {
    constexpr std::int64_t kCyclesPerKey = 16;
    Tensor result = Tensor::uninitialized(type, keys.shape());
    auto* hashes = static_cast<uint32_t*>(result.mutable_data());
    if (keys.type() == ElementType::kString) {
        for (const std::string& key : keys.values<std::string>()) {
            checkpoint(kCyclesPerKey + std::ssize(key));
            *hashes++ = murmur_hash(key, seed);
        }
        return result;
    }
    const size_t size = element_size(keys.type());
    const auto* bytes = static_cast<const char*>(keys.data());
    stoppable_for(static_cast<std::int64_t>(keys.element_count()), kCyclesPerKey,
                  [&](size_t index) { hashes[index] = murmur_hash({bytes + index * size, size}, seed); });
    return result;
}

}  // namespace sardonyx::cpu
