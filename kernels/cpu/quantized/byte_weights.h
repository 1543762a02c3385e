#pragma once

#include <vector>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"

namespace sardonyx::cpu {

/// The packed right operand of an 8-bit product: signed codes in strips, and what the zero points need.
///
/// Without VNNI, x86 sums products in 16 bits, which saturate if the weights are large and have one sign. Packing moves
/// such weights to a short list of spills, so that sums are exact for any activations. By how many there would be, it
/// also chooses the `StepMethod`.
class ByteWeights {
public:
    /// A matrix product has one group and one tap. Neighbouring pixels whose channels do not fill whole steps may
    /// be joined into one tap, if there is one group.
    struct Format {
        int64_t groups;
        int64_t taps;
        int64_t channels;
        int64_t columns;  ///< Of one group.

        [[nodiscard]] int64_t strips_per_group() const;
    };

    /// Is told the size of the packed weights, and calls `fill` with that much zeroed memory unless it has them
    /// already.
    using Keeper = FunctionRef<void(size_t size, FunctionRef<void(std::byte*)> fill)>;

    /// `codes` is int8 or uint8, and has the axes of a format. `zero_points` has one for each column of each group.
    static void pack(const Geometry& codes, const void* elements, std::span<const int64_t> zero_points,
                     ThreadPool& pool, Keeper keep);

    /// `packed` holds what `pack` gave, aligned to `kAlignment`.
    ByteWeights(const Format& format, const std::byte* packed);

    [[nodiscard]] const Format& format() const { return format_; }

    /// In bytes. Each tap's channels are padded to whole steps of `kQuad` bytes.
    [[nodiscard]] int64_t left_code_size() const { return method_ == StepMethod::kHalves ? 2 : 1; }

    [[nodiscard]] bool has_zero_points() const { return has_zero_points_; }

    /// Points a product at the panel that starts at `column`.
    void select_panel(int64_t group, int64_t column, BytePanelProduct& product) const;

    /// Points it at one column of ones, which sums each row. It is there only if there are zero points.
    void select_ones(BytePanelProduct& product) const;

private:
    void select_strip(int64_t strip, BytePanelProduct& product) const;

    Format format_;
    StepMethod method_;
    bool has_zero_points_;
    const std::int8_t* strips_;
    int64_t strip_size_;
    const std::int32_t* totals_;
    const std::int32_t* zero_points_;
    Spills spills_;
};

}  // namespace sardonyx::cpu
