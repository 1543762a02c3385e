// Compiled for AVX-512. All of xxHash's functions are local to this file.

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/io/digest.h"

namespace sardonyx {

std::uint64_t digest_with_avx512(const std::byte* bytes, std::size_t size) {
    return XXH3_64bits(bytes, size);
}

}  // namespace sardonyx
