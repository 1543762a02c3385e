// Folding rows and columns into totals, and searching a row.

#if defined(SARDONYX_FOLD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_FOLD_INL_H
#undef SARDONYX_FOLD_INL_H
#else
#define SARDONYX_FOLD_INL_H
#endif

#include <algorithm>
#include <array>
#include <limits>
#include <type_traits>

#include "core/rounding.h"
#include "kernels/cpu/reduce/fold_kernels.h"
#include "kernels/cpu/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

struct SumFold {
    static constexpr float kNeutral = 0;
    static HWY_INLINE Vector combine(Vector total, Vector next) { return total + next; }
    static HWY_INLINE float finish(Vector totals) { return sum_of_lanes(totals); }
};

struct ProductFold {
    static constexpr float kNeutral = 1;
    static HWY_INLINE Vector combine(Vector total, Vector next) { return total * next; }

    static HWY_INLINE float finish(Vector totals) {
        std::array<float, kLanes> lanes;
        store(totals, lanes.data());
        float product = 1;
        for (const float lane : lanes) {
            product *= lane;
        }
        return product;
    }
};

template <bool kLargest>
struct ExtremeFold {
    static constexpr float kNeutral = kLargest ? -kInfinity : kInfinity;

    static HWY_INLINE Vector combine(Vector total, Vector next) {
        return hn::IfThenElse(hn::IsNaN(next), next, kLargest ? at_least(total, next) : at_most(total, next));
    }

    static HWY_INLINE float finish(Vector totals) {
        if (!hn::AllFalse(Floats(), hn::IsNaN(totals))) {
            return std::numeric_limits<float>::quiet_NaN();
        }
        return kLargest ? largest_lane(totals) : smallest_lane(totals);
    }
};

template <typename Visitor>
HWY_INLINE void visit_fold(BinaryKind kind, const Visitor& visit) {
    switch (kind) {
        case BinaryKind::kMultiply:
            return visit(ProductFold());
        case BinaryKind::kMin:
            return visit(ExtremeFold<false>());
        case BinaryKind::kMax:
            return visit(ExtremeFold<true>());
        default:
            return visit(SumFold());
    }
}

/// Folds `term(index, lanes)` over a row. Four partial totals keep the steps from waiting for each other.
template <typename Fold, typename Term>
HWY_INLINE float fold_row(int64_t length, const Term& term) {
    Vector total = splat(Fold::kNeutral);
    int64_t start = 0;
    if (length >= 8 * kLanes) {
        std::array<Vector, 4> parts{total, total, total, total};
        for (; start + 4 * kLanes <= length; start += 4 * kLanes) {
            HWY_UNROLL(4)
            for (int64_t part = 0; part < 4; ++part) {
                parts[part] = Fold::combine(parts[part], term(start + part * kLanes, kLanes));
            }
        }
        total = Fold::combine(Fold::combine(parts[0], parts[1]), Fold::combine(parts[2], parts[3]));
    }
    for_each_vector(length - start, [&](int64_t index, auto lanes) HWY_ATTR {
        total = Fold::combine(total, keep_first(term(start + index, lanes), lanes, Fold::kNeutral));
    });
    return Fold::finish(total);
}

inline void fold_rows(BinaryKind kind, const FloatRows& given, float* totals) {
    visit_fold(kind, [rows = given, totals](auto fold) HWY_ATTR {
        for (int64_t row = 0; row < rows.count; ++row) {
            const float* elements = rows.first + row * rows.stride;
            const auto element = [=](int64_t index, int64_t lanes)
                                     HWY_ATTR { return load_first(elements + index, lanes); };
            totals[row] = fold_row<decltype(fold)>(rows.length, element);
        }
    });
}

inline float inner_product(const float* left, const float* right, int64_t length) {
    return fold_row<SumFold>(length, [=](int64_t index, int64_t lanes) HWY_ATTR {
        return load_first(left + index, lanes) * load_first(right + index, lanes);
    });
}

/// Some vectors of columns, from `first` on, whose panels are all `width` wide.
template <int64_t kVectors>
HWY_INLINE void multiply_row_part(const RowProduct& product, int64_t first, int64_t width) {
    std::array<const float*, kVectors> factors;
    std::array<Vector, kVectors> sums;
    HWY_UNROLL(8)
    for (int64_t vector = 0; vector < kVectors; ++vector) {
        const int64_t column = first + vector * kLanes;
        const int64_t within = column & (product.panel_width - 1);  // The width is a power of two.
        factors[vector] = product.packed + (column - within) * product.depth + within;
        sums[vector] = product.bias != nullptr ? load_first(product.bias + column, product.columns - column) : splat(0);
    }
    for (int64_t step = 0; step < product.depth; ++step) {
        const Vector element = splat(product.row[step]);
        HWY_UNROLL(8)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            sums[vector] = hn::MulAdd(element, load(factors[vector] + step * width), sums[vector]);
        }
    }
    HWY_UNROLL(8)
    for (int64_t vector = 0; vector < kVectors; ++vector) {
        const int64_t column = first + vector * kLanes;
        store_first(sums[vector], product.output + column, product.columns - column);
    }
}

inline void multiply_row(const RowProduct& given) {
    const RowProduct product = given;
    const int64_t in_whole_panels = product.columns & -product.panel_width;
    int64_t column = 0;
    for (; column + 8 * kLanes <= in_whole_panels; column += 8 * kLanes) {
        multiply_row_part<8>(product, column, product.panel_width);
    }
    for (; column + 4 * kLanes <= in_whole_panels; column += 4 * kLanes) {
        multiply_row_part<4>(product, column, product.panel_width);
    }
    const int64_t last_width = round_up(product.columns - in_whole_panels, kLanes);
    for (; column < product.columns; column += kLanes) {
        multiply_row_part<1>(product, column, column < in_whole_panels ? product.panel_width : last_width);
    }
}

/// Some vectors of the output, from `first` on, each with `lanes` elements.
template <int64_t kVectors, typename Lanes>
HWY_INLINE void sum_weighted_part(const WeightedRows& rows, int64_t first, Lanes lanes) {
    std::array<Vector, kVectors> sums;
    HWY_UNROLL(8)
    for (Vector& sum : sums) {
        sum = splat(rows.bias);
    }
    for (size_t row = 0; row < rows.offsets.size(); ++row) {
        const float* source = rows.source + rows.offsets[row] + first;
        const Vector weight = splat(rows.weights[row]);
        HWY_UNROLL(8)
        for (int64_t vector = 0; vector < kVectors; ++vector) {
            sums[vector] = hn::MulAdd(load_first(source + vector * kLanes, lanes), weight, sums[vector]);
        }
    }
    HWY_UNROLL(8)
    for (int64_t vector = 0; vector < kVectors; ++vector) {
        store_first(sums[vector], rows.output + first + vector * kLanes, lanes);
    }
}

inline void sum_weighted_rows(const WeightedRows& given) {
    const WeightedRows rows = given;
    constexpr std::integral_constant<int64_t, kLanes> kWhole;
    int64_t first = 0;
    for (; first + 8 * kLanes <= rows.length; first += 8 * kLanes) {
        sum_weighted_part<8>(rows, first, kWhole);
    }
    for (; first + 3 * kLanes <= rows.length; first += 3 * kLanes) {
        sum_weighted_part<3>(rows, first, kWhole);
    }
    for_each_vector(rows.length - first,
                    [&](int64_t index, auto lanes) HWY_ATTR { sum_weighted_part<1>(rows, first + index, lanes); });
}

/// Takes several rows for each load and store of the totals.
template <typename Fold, int64_t kRows>
HWY_INLINE void fold_band(const float* first, int64_t length, int64_t stride, float* totals) {
    for_each_vector(length, [=](int64_t index, auto lanes) HWY_ATTR {
        Vector total = load_first(totals + index, lanes);
        for (int64_t row = 0; row < kRows; ++row) {
            total = Fold::combine(total, load_first(first + row * stride + index, lanes));
        }
        store_first(total, totals + index, lanes);
    });
}

inline void fold_columns(BinaryKind kind, const FloatRows& given, float* totals) {
    visit_fold(kind, [rows = given, totals](auto fold) HWY_ATTR {
        constexpr int64_t kBand = 4;
        int64_t row = 0;
        for (; row + kBand <= rows.count; row += kBand) {
            fold_band<decltype(fold), kBand>(rows.first + row * rows.stride, rows.length, rows.stride, totals);
        }
        for (; row < rows.count; ++row) {
            fold_band<decltype(fold), 1>(rows.first + row * rows.stride, rows.length, rows.stride, totals);
        }
    });
}

template <typename Test>
HWY_INLINE int64_t find_first(const float* row, int64_t count, const Test& test) {
    for (int64_t start = 0; start < count; start += kLanes) {
        const int64_t lane = hn::FindFirstTrue(Floats(), test(load_first(row + start, count - start)));
        if (lane >= 0) {
            return std::min(start + lane, count);
        }
    }
    return count;
}

inline int64_t find_equal(const float* row, int64_t count, float value) {
    return find_first(row, count, [=](Vector x) HWY_ATTR { return hn::Or(x == splat(value), hn::IsNaN(x)); });
}

inline int64_t find_beyond(const float* row, int64_t count, float bound, bool above) {
    return above ? find_first(row, count, [=](Vector x) HWY_ATTR { return hn::Not(x <= splat(bound)); })
                 : find_first(row, count, [=](Vector x) HWY_ATTR { return hn::Not(x >= splat(bound)); });
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
