// A register tile for operands that were not packed at load: float64 products, and squared distances.

#if defined(SARDONYX_UNPACKED_GEMM_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_UNPACKED_GEMM_INL_H
#undef SARDONYX_UNPACKED_GEMM_INL_H
#else
#define SARDONYX_UNPACKED_GEMM_INL_H
#endif

#include <algorithm>
#include <array>
#include <utility>

#include "core/rounding.h"
#include "kernels/cpu/movement/copy.h"
#include "kernels/cpu/simd/double_kernels.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

/// Copies the right operand into the first-level cache a panel at a time, and takes all rows past it.
template <typename T, bool kDistances>
class UnpackedGemm {
public:
    static void run(const RowsByColumns<T>& whole) {
        alignas(64) std::array<T, kPanelDepth * kMostVectors * kWidth> panel;
        for (int64_t step = 0; step < std::max<int64_t>(whole.depth, 1); step += kPanelDepth) {
            for (int64_t column = 0; column < whole.columns; column += kMostVectors * kWidth) {
                RowsByColumns<T> part = whole;
                part.left += step;
                part.output += column;
                part.depth = std::min(kPanelDepth, whole.depth - step);
                part.columns = std::min(kMostVectors * kWidth, whole.columns - column);
                const int64_t vectors = ceil_divide(part.columns, kWidth);
                if (part.columns % kWidth != 0) {
                    std::fill_n(panel.begin(), part.depth * vectors * kWidth, 0);
                }
                copy_matrix(sizeof(T), part.depth, part.columns,
                            whole.right + step * whole.right_row_stride + column * whole.right_column_stride,
                            {whole.right_row_stride, whole.right_column_stride}, panel.data(), {vectors * kWidth, 1});
                part.right = panel.data();
                kForms[vectors - 1](part, step > 0);
            }
        }
    }

private:
    using Tag = hn::ScalableTag<T>;
    using Lanes = hn::Vec<Tag>;

    static constexpr auto kWidth = static_cast<int64_t>(hn::MaxLanes(Tag()));
    static constexpr int64_t kMostVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;
    static constexpr int64_t kPanelDepth = 96;

    static HWY_INLINE Lanes load_some(const T* source, int64_t count) {
        if (count >= kWidth) {
            return hn::LoadU(Tag(), source);
        }
        std::array<T, kWidth> lanes{};
        std::copy_n(source, count, lanes.begin());
        return hn::LoadU(Tag(), lanes.data());
    }

    static HWY_INLINE void store_some(Lanes values, T* destination, int64_t count) {
        if (count >= kWidth) {
            hn::StoreU(values, Tag(), destination);
        } else if constexpr (kHasMaskedAccess) {
            hn::BlendedStore(values, hn::FirstN(Tag(), count), Tag(), destination);
        } else {
            std::array<T, kWidth> lanes;
            hn::StoreU(values, Tag(), lanes.data());
            std::copy_n(lanes.begin(), count, destination);
        }
    }

    template <int64_t kRows, int64_t kVectors>
    static HWY_INLINE void multiply_tile(const RowsByColumns<T>& part, int64_t first_row, bool continues) {
        const T* const left = part.left + first_row * part.left_stride;
        const auto output_at = [&](int64_t index) {
            return part.output + (first_row + index / kVectors) * part.output_stride + index % kVectors * kWidth;
        };
        const auto lanes_at = [&](int64_t index) {
            return index % kVectors == kVectors - 1 ? part.columns - (kVectors - 1) * kWidth : kWidth;
        };
        std::array<Lanes, kRows * kVectors> sums;
        HWY_UNROLL(24)
        for (int64_t index = 0; index < kRows * kVectors; ++index) {
            sums[index] = continues ? load_some(output_at(index), lanes_at(index)) : hn::Zero(Tag());
        }
        for (int64_t step = 0; step < part.depth; ++step) {
            HWY_UNROLL(24)
            for (int64_t index = 0; index < kRows * kVectors; ++index) {
                const Lanes element = hn::Set(Tag(), left[index / kVectors * part.left_stride + step]);
                const Lanes right = hn::Load(Tag(), part.right + (step * kVectors + index % kVectors) * kWidth);
                sums[index] = kDistances ? hn::MulAdd(element - right, element - right, sums[index])
                                         : hn::MulAdd(element, right, sums[index]);
            }
        }
        HWY_UNROLL(24)
        for (int64_t index = 0; index < kRows * kVectors; ++index) {
            store_some(sums[index], output_at(index), lanes_at(index));
        }
    }

    template <int64_t kVectors>
    static void multiply_panel(const RowsByColumns<T>& given, bool continues) {
        constexpr int64_t kRows = kVectors == 1 ? 8 : 4;
        const RowsByColumns<T> part = given;
        int64_t row = 0;
        for (; row + kRows <= part.rows; row += kRows) {
            multiply_tile<kRows, kVectors>(part, row, continues);
        }
        for (; row < part.rows; ++row) {
            multiply_tile<1, kVectors>(part, row, continues);
        }
    }

    static constexpr std::array kForms{multiply_panel<1>, multiply_panel<2>,
                                       multiply_panel<std::min<int64_t>(3, kMostVectors)>,
                                       multiply_panel<kMostVectors>};
};

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
