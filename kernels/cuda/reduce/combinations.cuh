#pragma once

#include <limits>

#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/numbers.cuh"

// What a reduction does with its terms, in float or in int64. A `Total` stands for any number of them.

namespace sardonyx::cuda {

/// A sum, a mean, a product, a minimum or a maximum.
template <typename Number>
struct Arithmetic {
    using Total = Number;

    BinaryKind kind;
    ElementType type;
    Number identity;
    Number divisor;

    [[nodiscard]] SARDONYX_DEVICE Total merged(Total left, Total right) const {
        using enum BinaryKind;
        // All four cost less than branches between them.
        const Total sum = combine(kAdd, left, right);
        const Total product = combine(kMultiply, left, right);
        const Total minimum = combine(kMin, left, right);
        const Total maximum = combine(kMax, left, right);
        const Total computed = kind == kAdd ? sum : product;
        const Total extreme = kind == kMin ? minimum : maximum;
        return kind == kMin || kind == kMax ? extreme : computed;
    }

    /// Gives each of the first `length` totals its term.
    template <int kLanes>
    SARDONYX_DEVICE void absorb(Total (&totals)[kLanes], const Number (&terms)[kLanes], int length,
                                int64_t /*position*/, int /*position_step*/) const {
        using enum BinaryKind;
        if (kind == kAdd) {
            absorb_by<kAdd>(totals, terms, length);
        } else if (kind == kMax) {
            absorb_by<kMax>(totals, terms, length);
        } else if (kind == kMin) {
            absorb_by<kMin>(totals, terms, length);
        } else {
            absorb_by<kMultiply>(totals, terms, length);
        }
    }

    template <BinaryKind kKind, int kLanes>
    SARDONYX_DEVICE static void absorb_by(Total (&totals)[kLanes], const Number (&terms)[kLanes], int length) {
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            const Total total = combine(kKind, totals[lane], terms[lane]);
            totals[lane] = lane < length ? total : totals[lane];
        }
    }

    SARDONYX_DEVICE void store(void* output, int64_t offset, Total total) const {
        if constexpr (std::is_integral_v<Number>) {
            store_number(type, output, offset, total / divisor);
        } else {
            store_float(type, output, offset, total / divisor);
        }
    }
};

/// The position of the largest or smallest term. NaN counts as both.
template <typename Number>
struct Search {
    /// The greater key wins, and between equal ones the greater priority.
    struct Total {
        Number key;
        int64_t priority;
    };

    bool finds_largest;
    bool prefers_last;
    Total identity{
        std::is_integral_v<Number> ? std::numeric_limits<Number>::lowest() : -std::numeric_limits<Number>::infinity(),
        std::numeric_limits<int64_t>::min()};

    [[nodiscard]] SARDONYX_DEVICE Total merged(Total left, Total right) const {
        const bool is_tie = left.key == right.key || (is_nan(left.key) && is_nan(right.key));
        const bool right_wins = is_tie ? right.priority > left.priority : right.key > left.key || is_nan(right.key);
        return {right_wins ? right.key : left.key, right_wins ? right.priority : left.priority};
    }

    template <int kLanes>
    SARDONYX_DEVICE void absorb(Total (&totals)[kLanes], const Number (&terms)[kLanes], int length, int64_t position,
                                int position_step) const {
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            if (lane < length) {
                const int64_t place = position + lane * position_step;
                const Number key = finds_largest ? terms[lane] : reversed(terms[lane]);
                totals[lane] = merged(totals[lane], {key, prefers_last ? place : -place});
            }
        }
    }

    SARDONYX_DEVICE static Number reversed(Number term) {
        if constexpr (std::is_integral_v<Number>) {
            return ~term;
        } else {
            return -term;
        }
    }

    SARDONYX_DEVICE void store(void* output, int64_t offset, Total total) const {
        static_cast<int64_t*>(output)[offset] = prefers_last ? total.priority : -total.priority;
    }
};

}  // namespace sardonyx::cuda
