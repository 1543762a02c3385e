#pragma once

#include <cstddef>
#include <cstdint>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

// The weights of integer products, as their kernels read them. Tensor cores are given only signed codes, so an unsigned
// code and its zero point both lose 128.

namespace sardonyx::cuda {

constexpr int as_signed_code(std::uint8_t stored, bool is_unsigned) {
    return static_cast<std::int8_t>(is_unsigned ? stored ^ 0x80 : stored);
}

/// What the zero points take from the plain sums of a column.
struct alignas(8) ColumnTerms {
    std::int32_t total;  ///< Of its codes.
    std::int32_t zero_point;
};

/// The weights of each column, as they are given.
struct CodeColumns {
    Geometry codes;        ///< Any axes that count the columns, then the channels, and then the taps.
    Geometry zero_points;  ///< With just the axes that count the columns.

    /// Of a convolution with dense filters, which have one zero point or one each.
    static CodeColumns of_filters(const Geometry& filters, const Geometry& zero_points);

    /// Of a stack of matrices, to which the zero points broadcast.
    static CodeColumns of_matrices(const Geometry& matrices, const Geometry& zero_points);

    /// Where each column starts.
    [[nodiscard]] Geometry starts() const { return codes.axes(0, zero_points.rank()); }
};

/// The packed form: the codes, and then the terms of each column.
class CodePacking {
public:
    enum class Order : std::uint8_t {
        kByColumn,  ///< As the right operand of an `ImplicitProduct`.
        kByTap,     ///< For columns of one channel. Those of a tap are neighbours, and fill whole words.
    };

    CodePacking(const CodeColumns& source, Order order);

    [[nodiscard]] constexpr std::size_t terms_offset() const { return terms_offset_; }
    [[nodiscard]] constexpr std::int64_t tap_stride() const { return tap_stride_; }
    [[nodiscard]] std::size_t size() const { return terms_offset_ + columns_ * sizeof(ColumnTerms); }

    /// Packs on the host.
    void pack(const CodeColumns& source, const void* codes, const void* zero_points, std::byte* packed,
              ThreadPool& pool) const;

    /// Packs one of every `step` channels of the column that starts at `codes`, and returns their total.
    constexpr std::uint32_t pack_codes(const std::uint8_t* codes, std::int64_t column, int first, int step,
                                       std::byte* packed) const {
        std::uint32_t total = 0;
        for (std::int64_t tap = 0; tap < taps_; ++tap) {
            const std::uint8_t* const from = codes + tap * source_tap_stride_;
            std::byte* const to = packed + column * column_stride_ + tap * tap_stride_;
            for (std::int64_t channel = first; channel < padded_channels_; channel += step) {
                const int code =
                    channel < channels_ ? as_signed_code(from[channel * source_channel_stride_], is_unsigned_) : 0;
                to[channel] = static_cast<std::byte>(code);
                total += code;
            }
        }
        return total;
    }

    [[nodiscard]] constexpr ColumnTerms terms(std::uint32_t total, std::uint8_t zero_point) const {
        return {static_cast<std::int32_t>(total), as_signed_code(zero_point, is_unsigned_)};
    }

private:
    std::int64_t columns_;
    std::int64_t channels_;
    std::int64_t taps_;
    std::int64_t source_channel_stride_;
    std::int64_t source_tap_stride_;
    std::int64_t padded_channels_;
    std::int64_t tap_stride_;
    std::int64_t column_stride_;
    std::size_t terms_offset_;
    bool is_unsigned_;
};

}  // namespace sardonyx::cuda
