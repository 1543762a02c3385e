#pragma once

#include <cstdint>
#include <string_view>

namespace sardonyx {

/// The block formats of GGUF files, which DequantizePacked names.
enum class GgufKind : std::uint8_t {
    kQ40,
    kQ41,
    kQ50,
    kQ51,
    kQ80,
    kQ81,
    kQ2K,
    kQ3K,
    kQ4K,
    kQ5K,
    kQ6K,
    kQ8K,
    kIq2Xxs,
    kIq2Xs,
    kIq2S,
    kIq3Xxs,
    kIq3S,
    kIq1S,
    kIq1M,
    kIq4Nl,
    kIq4Xs,
    kTq10,
    kTq20,
    kMxfp4,
    kNvfp4,
    kQ10,
    kQ20,
};

struct GgufFormat {
    std::string_view name;
    GgufKind kind;
    std::int64_t elements;  ///< In a block.
    std::int64_t bytes;     ///< Of a block.
};

}  // namespace sardonyx
