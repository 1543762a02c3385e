#pragma once

#include <array>

#include "core/memory/aligned_memory.h"
#include "core/tensor/geometry.h"

namespace sardonyx::cpu {

/// Elementwise work goes in blocks of this many elements, which stay in the first-level cache.
inline constexpr int64_t kBlockLength = 1024;

/// Room for a block of any type.
struct alignas(kAlignment) Block {
    std::array<std::byte, kBlockLength * sizeof(double)> bytes;

    void* data() { return bytes.data(); }
};

/// Converts evenly spaced elements into contiguous ones of another type, as a Cast does.
using Converter = void (*)(const void* source, int64_t stride, void* destination, int64_t count);

Converter converter(ElementType from, ElementType to);

/// Presents a tensor of any type and strides as contiguous blocks of the type that a kernel computes in.
class ElementReader {
public:
    ElementReader(const Geometry& tensor, ElementType wanted);

    /// At most a block of elements, counted in row-major order. They are in `block`, unless they can be read in place.
    const void* read(const void* tensor, int64_t first, int64_t count, Block& block) const;

    /// The same into any memory.
    void copy(const void* tensor, int64_t first, int64_t count, void* destination) const;

    /// Whether all elements are one, so that every block is the same.
    [[nodiscard]] bool is_uniform() const { return tensor_.rank() == 1 && tensor_.strides[0] == 0; }

    /// The length of a row that is repeated along the axis before it, or zero if none is.
    [[nodiscard]] int64_t repeated_row_length() const;

    /// Whether the `count` elements from `first` on are sure to equal as many before them.
    [[nodiscard]] bool repeats(int64_t first, int64_t count) const;

    [[nodiscard]] int64_t inner_stride() const { return tensor_.strides.back(); }

private:
    Geometry tensor_;
    Converter convert_;
    bool same_type_;
    int64_t stored_size_;
    int64_t wanted_size_;
};

}  // namespace sardonyx::cpu
