#include "kernels/cpu/resample/blending.h"

#include <algorithm>
#include <array>

namespace sardonyx::cpu {
namespace {

template <std::size_t kTerms, bool kAdds, typename T>
void blend_terms(const WeightedOffset<T>* first, const T* input, T* __restrict output, std::int64_t count) {
    std::array<WeightedOffset<T>, kTerms> terms;
    std::copy_n(first, kTerms, terms.begin());
    for (std::int64_t index = 0; index < count; ++index) {
        T sum = kAdds ? output[index] : 0;
        for (const WeightedOffset<T>& term : terms) {
            sum += term.weight * input[term.offset + index];
        }
        output[index] = sum;
    }
}

/// One pass over the output with as many terms as fit the registers. Returns the others.
template <bool kAdds, typename T>
std::span<const WeightedOffset<T>> blend_leading_terms(std::span<const WeightedOffset<T>> terms, const T* input,
                                                       T* output, std::int64_t count) {
    if (terms.size() >= 4) {
        blend_terms<4, kAdds>(terms.data(), input, output, count);
        return terms.subspan(4);
    }
    if (terms.size() >= 2) {
        blend_terms<2, kAdds>(terms.data(), input, output, count);
        return terms.subspan(2);
    }
    blend_terms<1, kAdds>(terms.data(), input, output, count);
    return {};
}

}  // namespace

template <typename T>
void add_blend(std::span<const WeightedOffset<T>> terms, const T* input, T* output, std::int64_t count) {
    while (!terms.empty()) {
        terms = blend_leading_terms<true>(terms, input, output, count);
    }
}

template <typename T>
void blend(std::span<const WeightedOffset<T>> terms, const T* input, T* output, std::int64_t count) {
    if (terms.empty()) {
        std::fill_n(output, count, T{0});
        return;
    }
    add_blend(blend_leading_terms<false>(terms, input, output, count), input, output, count);
}

template void blend(std::span<const WeightedOffset<float>>, const float*, float*, std::int64_t);
template void blend(std::span<const WeightedOffset<double>>, const double*, double*, std::int64_t);
template void add_blend(std::span<const WeightedOffset<float>>, const float*, float*, std::int64_t);
template void add_blend(std::span<const WeightedOffset<double>>, const double*, double*, std::int64_t);

}  // namespace sardonyx::cpu
