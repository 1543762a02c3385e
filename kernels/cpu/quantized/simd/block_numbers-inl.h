// Rows of float32 times weights in blocks. A few rows decode the weights in registers, and more share a decoded panel.

#if defined(SARDONYX_BLOCK_NUMBERS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_BLOCK_NUMBERS_INL_H
#undef SARDONYX_BLOCK_NUMBERS_INL_H
#else
#define SARDONYX_BLOCK_NUMBERS_INL_H
#endif

#include "kernels/cpu/quantized/simd/block_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

constexpr int64_t kDecodingTileRows = 4;
constexpr int64_t kPanelTileRows = 6;

/// Up to so many rows, decoding again for each tile is quicker than writing a panel and reading it back.
constexpr int64_t kMaxRowsWithoutPanel = HWY_TARGET <= HWY_AVX3 ? 16 : 8;

/// For each chunk, a panel has a row of scales and then a row of weights for each step.
constexpr int64_t kPanelDepth = 512;
constexpr int64_t kPanelWidth = kTileStrips * kLanes;
constexpr int64_t kPanelSize = (kPanelDepth + kPanelDepth / (kMaxChunkLength / 2)) * kPanelWidth;

enum class CodeForm : std::uint8_t { kCenteredNibbles, kNibbles, kBytes, kTable };

/// Turns codes into the numbers that their scales multiply. That is exact.
template <CodeForm kForm>
class CodeDecoder {
public:
    static constexpr int kSteps = kForm == CodeForm::kBytes ? 4 : 8;
    static constexpr bool kHasZeroPoints = kForm == CodeForm::kNibbles || kForm == CodeForm::kBytes;

    HWY_INLINE explicit CodeDecoder(const BlockStrips& weights) : table_(weights.table) {
        if constexpr (kLanes == 16) {
            entries_ = kForm == CodeForm::kTable ? load(table_) : hn::Iota(Floats(), kHasZeroPoints ? 0 : -8);
        }
    }

    [[nodiscard]] HWY_INLINE Vector step(IntegerVector codes, int index, Vector zero_points) const {
        const hn::RebindToUnsigned<Int32s> words;
        const int bit = index % kQuad * 8 + index / kQuad * 4;
        const IntegerVector shifted = hn::BitCast(Int32s(), hn::ShiftRightSame(hn::BitCast(words, codes), bit));
        if constexpr (kForm == CodeForm::kTable || (kForm != CodeForm::kBytes && kLanes == 16)) {
            return kHasZeroPoints ? look_up(shifted) - zero_points : look_up(shifted);
        } else {
            constexpr int kBits = 32 / kSteps;
            const IntegerVector code = bit + kBits == 32 ? shifted : shifted & splat_integer((1 << kBits) - 1);
            return hn::ConvertTo(Floats(), code) - (kHasZeroPoints ? zero_points : splat(8));
        }
    }

private:
    /// By the low four bits of each lane.
    [[nodiscard]] HWY_INLINE Vector look_up(IntegerVector codes) const {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
        return {_mm512_permutexvar_ps(codes.raw, entries_.raw)};
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
        return {_mm256_blendv_ps(_mm256_permutevar8x32_ps(load(table_).raw, codes.raw),
                                 _mm256_permutevar8x32_ps(load(table_ + kLanes).raw, codes.raw),
                                 hn::BitCast(Floats(), hn::ShiftLeft<28>(codes)).raw)};
#else
        return hn::GatherIndex(Floats(), table_, codes & splat_integer(0xF));
#endif
    }

    const float* table_;
    Vector entries_ = splat(0);
};

/// Calls `use(step, strip, weights)` for each step of the next chunk.
template <CodeForm kForm, int64_t kStrips, typename Use>
HWY_INLINE void decode_chunk(const CodeDecoder<kForm>& decoder, StripWalk<kStrips>& walk, int64_t length,
                             const Use& use) {
    constexpr int kSteps = CodeDecoder<kForm>::kSteps;
    walk.begin_chunk();
    std::array<Vector, kStrips> zero_points;
    HWY_UNROLL(4)
    for (int64_t strip = 0; strip < kStrips; ++strip) {
        zero_points[strip] =
            CodeDecoder<kForm>::kHasZeroPoints ? hn::ConvertTo(Floats(), walk.zero_points(strip)) : splat(0);
    }
    for (int64_t first = 0; first < length; first += kSteps, walk.advance()) {
        HWY_UNROLL(8)
        for (int step = 0; step < kSteps; ++step) {
            HWY_UNROLL(4)
            for (int64_t strip = 0; strip < kStrips; ++strip) {
                use(first + step, strip, decoder.step(walk.codes(strip), step, zero_points[strip]));
            }
        }
    }
}

/// `add_product` for a sum in an array. GCC would leave that in memory if the instruction wrote to it directly.
HWY_INLINE void accumulate(Vector& sum, Vector left, Vector right) {
    Vector own = sum;
    add_product(own, left, right);
    sum = own;
}

template <int64_t kRows, int64_t kStrips>
using ChunkSums = std::array<Vector, kRows * kStrips>;

/// `add_products` gets the sums as zeros.
template <int64_t kRows, int64_t kStrips, typename AddProducts, typename ScalesOf>
HWY_INLINE void add_chunk(TileTotals<kRows, kStrips>& totals, const AddProducts& add_products,
                          const ScalesOf& scales_of) {
    ChunkSums<kRows, kStrips> sums;
    HWY_UNROLL(24)
    for (int64_t index = 0; index < kRows * kStrips; ++index) {
        sums[index] = splat(0);
    }
    add_products(sums);
    std::array<Vector, kStrips> scales;
    HWY_UNROLL(4)
    for (int64_t strip = 0; strip < kStrips; ++strip) {
        scales[strip] = scales_of(strip);
    }
    HWY_UNROLL(24)
    for (int64_t index = 0; index < kRows * kStrips; ++index) {
        totals.add(index / kStrips, index % kStrips, sums[index], scales[index % kStrips]);
    }
}

template <CodeForm kForm, int64_t kRows>
HWY_NOINLINE void multiply_decoding(const BlockStrips& weights, const BlockStripProduct& product,
                                    const TilePlace& place) {
    constexpr int64_t kStrips = kStripsFor<kRows>;
    const int64_t depth = weights.depth();
    const int64_t length = weights.chunk_length();
    const float* const numbers = product.numbers + place.first_row * depth;
    const CodeDecoder<kForm> decoder(weights);
    TileTotals<kRows, kStrips> totals(weights, product, place);
    StripWalk<kStrips> walk(weights, product, place);
    for (int64_t first = 0; first < depth; first += length) {
        const auto add_products = [&](ChunkSums<kRows, kStrips>& sums) HWY_ATTR {
            decode_chunk(decoder, walk, length, [&](int64_t step, int64_t strip, Vector decoded) HWY_ATTR {
                HWY_UNROLL(4)
                for (int64_t row = 0; row < kRows; ++row) {
                    accumulate(sums[row * kStrips + strip], splat(numbers[row * depth + first + step]), decoded);
                }
            });
        };
        add_chunk(totals, add_products, [&](int64_t strip) HWY_ATTR { return walk.scales(strip); });
    }
    totals.store();
}

template <int64_t kRows>
HWY_NOINLINE void multiply_decoded(const BlockStrips& weights, const BlockStripProduct& product, const TilePlace& place,
                                   int64_t begin, int64_t end) {
    const int64_t depth = weights.depth();
    const int64_t length = weights.chunk_length();
    const float* const numbers = product.numbers + place.first_row * depth;
    const float* panel = product.panel;
    TileTotals<kRows, kTileStrips> totals(weights, product, place, begin > 0);
    for (int64_t first = begin; first < end; first += length, panel += (length + 1) * kPanelWidth) {
        const auto add_products = [&](ChunkSums<kRows, kTileStrips>& sums) HWY_ATTR {
            for (int64_t step = 0; step < length; ++step) {
                HWY_UNROLL(24)
                for (int64_t index = 0; index < kRows * kTileStrips; ++index) {
                    accumulate(sums[index], splat(numbers[index / kTileStrips * depth + first + step]),
                               load(panel + (step + 1) * kPanelWidth + index % kTileStrips * kLanes));
                }
            }
        };
        add_chunk(totals, add_products, [&](int64_t strip) HWY_ATTR { return load(panel + strip * kLanes); });
    }
    totals.store();
}

template <CodeForm kForm>
HWY_INLINE void decode_panel(const BlockStrips& weights, StripWalk<kTileStrips>& walk, int64_t steps, float* panel) {
    const int64_t length = weights.chunk_length();
    const CodeDecoder<kForm> decoder(weights);
    for (int64_t first = 0; first < steps; first += length, panel += (length + 1) * kPanelWidth) {
        decode_chunk(decoder, walk, length, [&](int64_t step, int64_t strip, Vector decoded) HWY_ATTR {
            store(decoded, panel + (step + 1) * kPanelWidth + strip * kLanes);
        });
        for (int64_t strip = 0; strip < kTileStrips; ++strip) {
            store(walk.scales(strip), panel + strip * kLanes);
        }
    }
}

template <CodeForm kForm>
void multiply_numbers_by(const BlockStrips& weights, const BlockStripProduct& product) {
    if (product.rows <= kMaxRowsWithoutPanel) {
        static constexpr std::array kTiles{multiply_decoding<kForm, 1>, multiply_decoding<kForm, 2>,
                                           multiply_decoding<kForm, 3>, multiply_decoding<kForm, kDecodingTileRows>};
        for_each_tile(weights, product, kDecodingTileRows,
                      [&](const TilePlace& place, int64_t rows) { kTiles[rows - 1](weights, product, place); });
        return;
    }
    static constexpr std::array kTiles{multiply_decoded<1>, multiply_decoded<2>, multiply_decoded<3>,
                                       multiply_decoded<4>, multiply_decoded<5>, multiply_decoded<kPanelTileRows>};
    for_each_tile(weights, product, product.rows, [&](TilePlace place, int64_t rows) HWY_ATTR {
        StripWalk<kTileStrips> walk(weights, product, place);
        for (int64_t begin = 0; begin < weights.depth(); begin += kPanelDepth) {
            const int64_t end = std::min(begin + kPanelDepth, weights.depth());
            decode_panel<kForm>(weights, walk, end - begin, product.panel);
            for (place.first_row = 0; place.first_row < rows; place.first_row += kPanelTileRows) {
                kTiles[std::min(kPanelTileRows, rows - place.first_row) - 1](weights, product, place, begin, end);
            }
        }
    });
}

inline void multiply_numbers(const BlockStrips& weights, const BlockStripProduct& product) {
    if (weights.table != nullptr) {
        multiply_numbers_by<CodeForm::kTable>(weights, product);
    } else if (weights.bits == 8) {
        multiply_numbers_by<CodeForm::kBytes>(weights, product);
    } else if (weights.zero_points != nullptr) {
        multiply_numbers_by<CodeForm::kNibbles>(weights, product);
    } else {
        multiply_numbers_by<CodeForm::kCenteredNibbles>(weights, product);
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
