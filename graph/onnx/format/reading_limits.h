#pragma once

#include <cstddef>
#include <cstdint>

// What a model may ask of the reader. Each is far above what real models need, and keeps a small file from taking much
// time, memory or stack. docs/promises.md lists them.

namespace sardonyx {

/// In all graphs together, with every call of a function inlined.
inline constexpr std::int64_t kMaxNodes = 1'000'000;

/// Protobuf takes 100 levels of messages, and a subgraph is three.
inline constexpr int kMaxSubgraphDepth = 30;

inline constexpr std::size_t kMaxCallDepth = 100;

/// Of the names and attributes of inlined nodes, tensors aside.
inline constexpr std::size_t kMaxInlinedBytes = std::size_t{256} << 20;

/// The memory for the tensors that reading makes: sparse ones, those of inlined nodes, and those stored as lists.
constexpr std::size_t max_unfolded_bytes(std::size_t file_size) {
    return (std::size_t{1} << 30) + 16 * file_size;
}

}  // namespace sardonyx
