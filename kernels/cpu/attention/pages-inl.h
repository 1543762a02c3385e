// Attention of a tile of rows to one page of a KV cache.

#if defined(SARDONYX_ATTENTION_PAGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_ATTENTION_PAGES_INL_H
#undef SARDONYX_ATTENTION_PAGES_INL_H
#else
#define SARDONYX_ATTENTION_PAGES_INL_H
#endif

#include <algorithm>
#include <limits>

#include "core/memory/aligned_memory.h"
#include "kernels/cpu/attention/page_kernels.h"
#include "kernels/cpu/elementwise/math-inl.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

template <typename Element>
HWY_INLINE Vector load_cached(const Element* source) {
    const auto stored = hn::LoadU(hn::Rebind<Element, Floats>(), source);
    if constexpr (std::is_same_v<Element, float>) {
        return stored;
    } else if constexpr (std::is_integral_v<Element>) {
        return hn::ConvertTo(Floats(), hn::PromoteTo(hn::RebindToSigned<Floats>(), stored));
    } else {
        return hn::PromoteTo(Floats(), stored);
    }
}

/// Fetches the block of memory that is needed next, into the second-level cache.
class BlockFetch {
public:
    /// With a null block it fetches nothing.
    HWY_INLINE BlockFetch(const void* block, int64_t size)
        : next_(static_cast<const std::byte*>(block)), end_(next_ + (block != nullptr ? size : 0)) {}

    /// Keeps pace with a reader of so many bytes.
    template <int64_t kBytes>
    HWY_INLINE void advance() {
        constexpr int64_t kLineBytes = 64;
        if (next_ < end_) {
            HWY_UNROLL(4)
            for (int64_t offset = 0; offset < kBytes; offset += kLineBytes) {
                __builtin_prefetch(next_ + offset, 0, 2);
            }
            next_ += kBytes;
        }
    }

private:
    const std::byte* next_;
    const std::byte* end_;
};

template <int64_t kRows, typename Element>
class PageAttention {
public:
    static HWY_NOINLINE void run(const PageTile& tile) {
        const PageLayout& layout = tile.layout;
        const PartialLayout partial{layout.value_stride()};
        const auto* const keys = static_cast<const Element*>(tile.head);
        const Element* const values = keys + layout.first_value();
        KeyRange reach;
        Rows weights_of;
        alignas(kAlignment) std::array<float, kRows * kPageTokens> weights;
        for (int64_t row = 0; row < kRows; ++row) {
            reach = reach.hull(tile.seen[row]);
            weights_of[row] = weights.data() + row * kPageTokens;
        }

        Rows queries;
        std::copy_n(tile.queries.begin(), kRows, queries.begin());
        BlockFetch of_values(tile.next_head != nullptr ? values : nullptr,
                             reach.end * partial.value_stride * kElementSize);
        multiply(queries, {0, layout.key_size}, keys, kPageTokens, {reach.begin / kLanes * kLanes, reach.end},
                 weights.data(), kPageTokens, of_values);
        for (int64_t row = 0; row < kRows; ++row) {
            weigh(tile, tile.seen[row], reach, weights.data() + row * kPageTokens,
                  tile.partials + row * partial.size());
        }
        BlockFetch of_keys(tile.next_head, layout.first_value() * kElementSize);
        multiply(weights_of, reach, values, partial.value_stride, {0, partial.value_stride}, tile.partials,
                 partial.size(), of_keys);
    }

private:
    using Rows = std::array<const float*, kRows>;

    static constexpr auto kElementSize = static_cast<int64_t>(sizeof(Element));

    /// The sums and one row of the page fill the registers.
    static constexpr int64_t kMostVectors = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 || kRows <= 2 ? 4 : 2;

    /// `rows[steps] x matrix[steps, columns]`, in whole vectors.
    template <int64_t kVectors = kMostVectors>
    static HWY_INLINE void multiply(const Rows& rows, KeyRange steps, const Element* matrix, int64_t stride,
                                    KeyRange columns, float* output, int64_t output_stride, BlockFetch& fetch) {
        for (; columns.size() > (kVectors - 1) * kLanes; columns.begin += kVectors * kLanes) {
            std::array<Vector, kRows * kVectors> sums;
            HWY_UNROLL(24)
            for (Vector& sum : sums) {
                sum = splat(0);
            }
            const Element* source = matrix + steps.begin * stride + columns.begin;
            for (int64_t step = steps.begin; step < steps.end; ++step, source += stride) {
                std::array<Vector, kVectors> right;
                HWY_UNROLL(4)
                for (int64_t vector = 0; vector < kVectors; ++vector) {
                    right[vector] = load_cached(source + vector * kLanes);
                }
                fetch.advance<kVectors * kLanes * kElementSize>();
                HWY_UNROLL(6)
                for (int64_t row = 0; row < kRows; ++row) {
                    const Vector left = splat(rows[row][step]);
                    HWY_UNROLL(4)
                    for (int64_t vector = 0; vector < kVectors; ++vector) {
                        add_product(sums[row * kVectors + vector], left, right[vector]);
                    }
                }
            }
            HWY_UNROLL(24)
            for (int64_t index = 0; index < kRows * kVectors; ++index) {
                store(sums[index],
                      output + index / kVectors * output_stride + columns.begin + index % kVectors * kLanes);
            }
        }
        if constexpr (kVectors > 1) {
            multiply<kVectors / 2>(rows, steps, matrix, stride, columns, output, output_stride, fetch);
        }
    }

    /// Turns a row's scores into weights, which are zero for the other keys in the tile's reach.
    static HWY_INLINE void weigh(const PageTile& tile, KeyRange seen, KeyRange reach, float* scores, float* partial) {
        const int64_t first = reach.begin / kLanes * kLanes;
        const int64_t end = round_up(reach.end, kLanes);
        const bool sees_all = seen.covers({first, end});
        const bool is_capped = tile.softcap > 0;
        const Vector scale = splat(is_capped ? tile.scale / tile.softcap : tile.scale);
        Vector maxima = splat(std::numeric_limits<float>::lowest());
        for (int64_t key = first; key < end; key += kLanes) {
            Vector logits = load(scores + key) * scale;
            logits = is_capped ? tanh(logits) * splat(tile.softcap) : logits;
            if (!sees_all) {
                const Vector keys = hn::Iota(Floats(), static_cast<float>(key));
                const auto is_seen =
                    hn::And(keys >= splat(static_cast<float>(seen.begin)), keys < splat(static_cast<float>(seen.end)));
                logits = hn::IfThenElse(is_seen, logits, splat(-kInfinity));
            }
            store(logits, scores + key);
            maxima = hn::Max(maxima, logits);
        }
        const Vector largest = hn::MaxOfLanes(Floats(), maxima);
        Vector totals = splat(0);
        for (int64_t key = first; key < end; key += kLanes) {
            const Vector weights = bounded_exp(load(scores + key) - largest);
            store(weights, scores + key);
            totals += weights;
        }
        const PartialLayout layout{tile.layout.value_stride()};
        for (int64_t lane = 0; lane < PartialLayout::kLine; lane += kLanes) {
            store(lane == 0 ? totals : splat(0), partial + layout.totals() + lane);
        }
        store(largest, partial + layout.largest());
    }
};

template <typename Element>
constexpr std::array kPageTiles{PageAttention<1, Element>::run, PageAttention<2, Element>::run,
                                PageAttention<3, Element>::run, PageAttention<4, Element>::run,
                                PageAttention<5, Element>::run, PageAttention<kPageTileRows, Element>::run};

inline void attend_to_page(const PageTile& tile) {
    switch (tile.layout.type) {
        case ElementType::kFloat16:
            return kPageTiles<hwy::float16_t>[tile.rows - 1](tile);
        case ElementType::kBFloat16:
            return kPageTiles<hwy::bfloat16_t>[tile.rows - 1](tile);
        case ElementType::kInt8:
            return kPageTiles<std::int8_t>[tile.rows - 1](tile);
        default:
            return kPageTiles<float>[tile.rows - 1](tile);
    }
}

/// A part that saw no key has a weight of zero and the lowest logit, and so changes no bit.
inline void merge_partials(PartialLayout layout, int64_t count, const float* parts, float* wholes) {
    for (; count > 0; --count, parts += layout.size(), wholes += layout.size()) {
        const Vector earlier = splat(wholes[layout.largest()]);
        const Vector added = splat(parts[layout.largest()]);
        const Vector lesser_weight = bounded_exp(hn::Neg(hn::Abs(earlier - added)));
        const Vector kept = hn::IfThenElse(earlier < added, lesser_weight, splat(1));
        const Vector taken = hn::IfThenElse(earlier < added, splat(1), lesser_weight);
        for (int64_t index = 0; index < layout.largest(); index += kLanes) {
            store(hn::MulAdd(load(parts + index), taken, load(wholes + index) * kept), wholes + index);
        }
        wholes[layout.largest()] = hn::GetLane(hn::Max(earlier, added));
    }
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
