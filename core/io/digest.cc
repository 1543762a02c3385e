#include "core/io/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/platform/cpu_features.h"

namespace sardonyx {

struct Digest::State {
    XXH3_state_t hash;
};

Digest::Digest() : state_(std::make_unique<State>()) {
    XXH3_64bits_reset(&state_->hash);
}

Digest::~Digest() = default;

void Digest::add(std::span<const std::byte> bytes) {
    XXH3_64bits_update(&state_->hash, bytes.data(), bytes.size());
}

std::uint64_t Digest::value() const {
    return XXH3_64bits_digest(&state_->hash);
}

std::uint64_t digest_of(std::span<const std::byte> bytes) {
    switch (active_instruction_set()) {
        case InstructionSet::kAvx512:
            return digest_with_avx512(bytes.data(), bytes.size());
        case InstructionSet::kAvx2:
            return digest_with_avx2(bytes.data(), bytes.size());
        default:
            return XXH3_64bits(bytes.data(), bytes.size());
    }
}

}  // namespace sardonyx
