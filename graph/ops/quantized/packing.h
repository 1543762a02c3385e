#pragma once

#include "graph/parameters.h"
#include "kernels/common/digit_groups.h"
#include "kernels/common/gguf_format.h"

namespace sardonyx {

inline auto fields_of(const DigitGroups& groups) {
    return fields({{"radix", groups.radix}, {"size", groups.size}, {"bits", groups.bits}});
}

/// Of Pack and Unpack.
struct PackingParameters {
    DigitGroups groups{};
    int64_t axis = -1;
    ElementType word = ElementType::kUInt8;  ///< What Pack gives.
};

inline auto fields_of(const PackingParameters& packing) {
    return fields({{"groups", packing.groups}, {"axis", packing.axis}, {"word", packing.word}});
}

inline bool operator==(const GgufFormat& left, const GgufFormat& right) {
    return left.name == right.name;
}

inline std::string to_string(const GgufFormat& format) {
    return std::string(format.name);
}

/// Of DequantizePacked.
struct PackedBlocksParameters {
    GgufFormat format{};
    Integers shape;
};

inline auto fields_of(const PackedBlocksParameters& blocks) {
    return fields({{"format", blocks.format}, {"shape", blocks.shape}});
}

}  // namespace sardonyx
