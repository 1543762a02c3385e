#pragma once

#include <array>

#include "core/rounding.h"
#include "core/tensor/geometry.h"
#include "kernels/common/strided.h"
#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/packs.cuh"
#include "kernels/cuda/device/walk.cuh"

// A piece is a few neighbours along a tensor's last axis, which one thread handles. It moves in one access if it is
// whole, dense and aligned, and otherwise element by element, so one kernel serves every shape, stride and address.

namespace sardonyx::cuda {

/// How a shape is cut into pieces, which are numbered in row-major order.
class Pieces {
public:
    Pieces() = default;
    Pieces(const Shape& shape, int lanes)
        : count_(element_count(shape.slice(0, shape.size() - 1)) * ceil_divide(shape.back(), lanes)),
          row_length_(shape.back()),
          per_row_(ceil_divide(shape.back(), lanes)),
          lanes_(lanes),
          is_ragged_(shape.back() % lanes != 0) {}

    [[nodiscard]] constexpr int64_t count() const { return count_; }

    /// Zero beyond the last piece.
    [[nodiscard]] SARDONYX_DEVICE int length(int64_t piece) const {
        if (piece >= count_) {
            return 0;
        }
        if (!is_ragged_) {
            return lanes_;
        }
        return static_cast<int>(least(lanes_, row_length_ - per_row_.take_coordinate(piece) * lanes_));
    }

private:
    int64_t count_ = 0;
    int64_t row_length_ = 0;
    Extent per_row_;
    int lanes_ = 1;
    bool is_ragged_ = false;
};

/// Finds a piece of one tensor. It divides once for each break in that tensor's own strides: never for a dense one, and
/// once for a bias.
class Locator {
public:
    Locator() = default;
    explicit Locator(Geometry tensor, int lanes = 1) {
        if (tensor.rank() > 0) {
            step_ = tensor.strides.back();
            tensor.shape.back() = ceil_divide(tensor.shape.back(), lanes);
            tensor.strides.back() *= lanes;
        }
        const auto [type, shape, strides] = tensor.rank() > 0 ? coalesced(tensor) : Geometry{tensor.type, {1}, {1}};
        stride_ = strides.back();
        for (size_t axis = shape.size() - 1; axis > 0; --axis) {
            breaks_[break_count_++] = {Extent(shape[axis]), strides[axis - 1] - shape[axis] * strides[axis]};
        }
    }

    /// The distance between the elements of a piece.
    [[nodiscard]] constexpr int64_t step() const { return step_; }

    [[nodiscard]] SARDONYX_DEVICE int64_t offset(int64_t piece) const {
        int64_t offset = piece * stride_;
#pragma unroll 1
        for (int index = 0; index < break_count_; ++index) {
            breaks_[index].period.take_coordinate(piece);
            offset += piece * breaks_[index].jump;
        }
        return offset;
    }

private:
    struct Break {
        Extent period;
        int64_t jump = 0;  ///< What the end of an axis adds to the offset, beyond going on with its stride.
    };

    int64_t step_ = 1;
    int64_t stride_ = 0;
    int break_count_ = 0;
    std::array<Break, kMaxRank - 1> breaks_{};
};

/// Puts the axes of tensors of one shape in the order in which the first stores them, and merges those that it can.
inline void align_axes(std::span<Geometry> tensors) {
    const Layout layout = tensors.front().nearest_layout();
    for (Geometry& tensor : tensors) {
        tensor = tensor.in_order_of(layout);
    }
    coalesce(tensors);
}

/// A piece in registers. It stays in words until it is unpacked, so a thread can start many loads before it waits.
template <typename T, int kLanes = kPackLanes<T>>
struct Piece {
    using Words = Pack<std::uint32_t, sizeof(T) * kLanes / 4>;
    using Elements = Pack<T, kLanes>;

    Words words;

    SARDONYX_DEVICE static Piece of(const Elements& elements) { return {bits_as<Words>(elements)}; }

    SARDONYX_DEVICE static Piece filled_with(T element) {
        Elements elements;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            elements[lane] = element;
        }
        return of(elements);
    }

    SARDONYX_DEVICE static Piece of_floats(const float* values) {
        Piece piece;
#pragma unroll
        for (int word = 0; word < static_cast<int>(sizeof(Words) / 4); ++word) {
            if constexpr (std::is_same_v<T, float>) {
                piece.words[word] = bits_as<std::uint32_t>(values[word]);
            } else {
                piece.words[word] = pair_of<T>(values[2 * word], values[2 * word + 1]);
            }
        }
        return piece;
    }

    /// The lanes from `length` on are left meaningless.
    SARDONYX_DEVICE static Piece load(const T* first, int64_t step, int length) {
        if (is_one_access(first, step, length)) {
            return {*reinterpret_cast<const Words*>(first)};
        }
        if (step == 0 && length > 0) {
            return filled_with(*first);
        }
        auto elements = bits_as<Elements>(Words{});
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            if (lane < length) {
                elements[lane] = first[lane * step];
            }
        }
        return of(elements);
    }

    /// To global memory.
    SARDONYX_DEVICE void store(T* first, int64_t step, int length) const {
        if (is_one_access(first, step, length)) {
            if constexpr (sizeof(Words) >= sizeof(uint4)) {
                const auto chunks = bits_as<Pack<uint4, sizeof(Words) / sizeof(uint4)>>(words);
#pragma unroll
                for (size_t chunk = 0; chunk < sizeof(Words) / sizeof(uint4); ++chunk) {
                    store_whole(reinterpret_cast<uint4*>(first) + chunk, chunks.lanes[chunk]);
                }
            } else {
                *reinterpret_cast<Words*>(first) = words;
            }
            return;
        }
        const auto elements = bits_as<Elements>(words);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            if (lane < length) {
                first[lane * step] = elements[lane];
            }
        }
    }

    template <typename Number>
    SARDONYX_DEVICE void unpack(Number* values) const {
        const auto elements = bits_as<Elements>(words);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            values[lane] = number_of<Number>(elements[lane]);
        }
    }

    SARDONYX_DEVICE static bool is_one_access(const T* first, int64_t step, int length) {
        return length == kLanes && step == 1 && reinterpret_cast<std::uintptr_t>(first) % alignof(Words) == 0;
    }
};

template <typename T, int kLanes, int kPieces>
SARDONYX_DEVICE void unpack_all(const Piece<T, kLanes> (&pieces)[kPieces], float* values) {
#pragma unroll
    for (int index = 0; index < kPieces; ++index) {
        pieces[index].unpack(values + index * kLanes);
    }
}

/// For a piece that is used at once.
template <int kLanes, typename T>
SARDONYX_DEVICE Pack<T, kLanes> load_elements(const T* first, int64_t step, int length) {
    return bits_as<Pack<T, kLanes>>(Piece<T, kLanes>::load(first, step, length).words);
}

template <int kLanes, typename T>
SARDONYX_DEVICE void store_elements(T* first, int64_t step, int length, const Pack<T, kLanes>& elements) {
    Piece<T, kLanes>::of(elements).store(first, step, length);
}

/// A piece of a tensor whose type is known only at run time.
template <typename Number, int kLanes>
SARDONYX_DEVICE void load_numbers(ElementType type, const void* data, int64_t offset, int64_t step, int length,
                                  Number (&values)[kLanes]) {
    with_element_type(type, [&]<typename T>(std::type_identity<T>) {
        Piece<T, kLanes>::load(static_cast<const T*>(data) + offset, step, length).unpack(values);
    });
}

template <typename Number, int kLanes>
SARDONYX_DEVICE void store_numbers(ElementType type, void* data, int64_t offset, int64_t step, int length,
                                   const Number (&values)[kLanes]) {
    with_element_type(type, [&]<typename T>(std::type_identity<T>) {
        Pack<T, kLanes> elements;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            elements[lane] = element_of<T>(values[lane]);
        }
        Piece<T, kLanes>::of(elements).store(static_cast<T*>(data) + offset, step, length);
    });
}

}  // namespace sardonyx::cuda
