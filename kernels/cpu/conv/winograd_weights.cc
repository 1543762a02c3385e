#include "kernels/cpu/conv/winograd_weights.h"

#include <algorithm>
#include <array>
#include <bitset>
#include <cmath>
#include <cstring>
#include <limits>
#include <vector>

#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/gemm/packing.h"
#include "kernels/cpu/resample/blending.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {
namespace {

constexpr float kInnerSquare = kInnerPoint * kInnerPoint;
constexpr float kOuterSquare = kOuterPoint * kOuterPoint;
constexpr float kInnerDivisor = 2 * kInnerSquare * (kInnerSquare - kOuterSquare);
constexpr float kOuterDivisor = 2 * kOuterSquare * (kOuterSquare - kInnerSquare);

/// One tap or point of four filters.
using Quad [[gnu::vector_size(16)]] = float;
constexpr int64_t kQuadFilters = 4;

template <int64_t kSide>
std::array<Quad, kSide + 2> spread_taps(Quad first, Quad middle, Quad last) {
    if constexpr (kSide == 2) {
        return {first, (first + last + middle) * 0.5F, (first + last - middle) * 0.5F, last};
    } else {
        const Quad inner = first + kInnerSquare * last;
        const Quad outer = first + kOuterSquare * last;
        return {first / (kInnerSquare * kOuterSquare),          (inner + kInnerPoint * middle) / kInnerDivisor,
                (inner - kInnerPoint * middle) / kInnerDivisor, (outer + kOuterPoint * middle) / kOuterDivisor,
                (outer - kOuterPoint * middle) / kOuterDivisor, last};
    }
}

/// Writes the points of one channel of up to four filters, whose taps need not be aligned.
template <int64_t kSide>
void transform_filters(const std::byte* taps, const Strides& strides, int64_t filters, float* points,
                       int64_t point_stride) {
    constexpr int64_t kSpan = kSide + 2;
    const auto tap_at = [&](int64_t row, int64_t column) {
        const auto of = [&](int64_t filter) {
            float tap = 0;
            if (filter < filters) {
                const int64_t offset =
                    filter * strides[0] + row * strides[strides.size() - 2] + column * strides.back();
                std::memcpy(&tap, taps + offset * int64_t{sizeof(float)}, sizeof(float));
            }
            return tap;
        };
        return Quad{of(0), of(1), of(2), of(3)};
    };
    std::array<std::array<Quad, kSpan>, 3> rows;
    for (int64_t row = 0; row < 3; ++row) {
        rows[row] = spread_taps<kSide>(tap_at(row, 0), tap_at(row, 1), tap_at(row, 2));
    }
    for (int64_t column = 0; column < kSpan; ++column) {
        const std::array<Quad, kSpan> spread = spread_taps<kSide>(rows[0][column], rows[1][column], rows[2][column]);
        for (int64_t row = 0; row < kSpan; ++row) {
            std::memcpy(points + (kSpan * row + column) * point_stride, &spread[row], sizeof(Quad));
        }
    }
}

/// Those of each tap along a volume's first axis, in turn.
int64_t channels_of(const Geometry& weights) {
    return weights.shape[1] * (weights.rank() == 5 ? weights.shape[2] : 1);
}

/// Undoes `spread_taps`: the points, by their numbers, whose weighted sum is one of the three taps.
template <int64_t kSide>
std::span<const WeightedOffset<float>> points_of_tap(int64_t tap) {
    constexpr float kFirst = kSide == 2 ? 1 : kInnerSquare * kOuterSquare;
    constexpr float kMiddle = kSide == 2 ? 1 : kInnerDivisor / (2 * kInnerPoint);
    static constexpr std::array<WeightedOffset<float>, 4> kTerms{
        {{0, kFirst}, {1, kMiddle}, {2, -kMiddle}, {kSide + 1, 1}}};
    return tap == 1 ? std::span(kTerms).subspan(1, 2) : std::span(kTerms).subspan(tap == 0 ? 0 : 3, 1);
}

template <int64_t kSide>
int64_t rows_per_channel(ElementType type) {
    return type == ElementType::kFloat16 ? WinogradPanel<kSide>::kTaps : WinogradPanel<kSide>::kPoints;
}

template <int64_t kSide>
void pack_points(const Geometry& weights, const std::byte* elements, int64_t first_filter, float* packed) {
    constexpr int64_t kPoints = WinogradPanel<kSide>::kPoints;
    const VectorKernels& kernels = vector_kernels();
    const Strides& strides = weights.strides;
    const int64_t channels = channels_of(weights);
    const int64_t count = std::min(kernels.panel_width, weights.shape[0] - first_filter);
    const int64_t width = round_up(count, kernels.lanes);
    float* const panel = packed + first_filter * kPoints * channels;
    for (int64_t channel = 0; channel < channels; ++channel) {
        // Whole rows are written at once, because the points' rows share cache sets.
        std::array<float, kPoints * kMaxPanelWidth> rows;
        const int64_t channel_offset =
            channel % weights.shape[1] * strides[1] + channel / weights.shape[1] * strides[2];
        for (int64_t filter = 0; filter < width; filter += kQuadFilters) {
            const int64_t offset = (first_filter + filter) * strides[0] + channel_offset;
            transform_filters<kSide>(elements + offset * int64_t{sizeof(float)}, strides, count - filter, &rows[filter],
                                     kMaxPanelWidth);
        }
        for (int64_t point = 0; point < kPoints; ++point) {
            std::copy_n(&rows[point * kMaxPanelWidth], width, panel + (point * channels + channel) * width);
        }
    }
}

/// Each filter has the same say, whatever its scale. The points stand for its taps, because they are at hand.
void write_channel_gains(const float* packed, int64_t channels, int64_t filters, float* gains) {
    // An element that could overflow in the transforms still has an infinite square with this gain.
    constexpr float kLeastGain = 1e-15F;
    std::vector<double> shares(channels);
    std::vector<double> energies(channels * kMaxPanelWidth);
    for (int64_t first = 0; first < filters; first += vector_kernels().panel_width) {
        const WinogradPanel<4> panel(packed, ElementType::kFloat32, channels, filters, first);
        const int64_t width = panel.width();
        std::ranges::fill(energies, 0);
        for (int64_t point = 0; point < WinogradPanel<4>::kPoints; ++point) {
            const std::span<const float> rows = panel.floats(point * channels * width, channels * width);
            std::ranges::transform(rows, energies, energies.begin(),
                                   [](double weight, double sum) { return sum + weight * weight; });
        }
        std::array<double, kMaxPanelWidth> totals{};
        for (int64_t channel = 0; channel < channels; ++channel) {
            std::transform(totals.begin(), totals.begin() + width, &energies[channel * width], totals.begin(),
                           std::plus<>());
        }
        for (int64_t channel = 0; channel < channels; ++channel) {
            for (int64_t filter = 0; filter < width; ++filter) {
                shares[channel] += totals[filter] > 0 ? energies[channel * width + filter] / totals[filter] : 0;
            }
        }
    }
    const double most = std::max(std::ranges::max(shares), std::numeric_limits<double>::min());
    std::ranges::transform(
        shares, gains, [=](double share) { return std::max(static_cast<float>(std::sqrt(share / most)), kLeastGain); });
}

}  // namespace

bool has_masked_tap(const Tensor& weights) {
    // Float32 and float16 both have their sign in the highest bit.
    const size_t size = element_size(weights.type());
    const std::uint32_t magnitude = ~std::uint32_t{0} >> (33 - 8 * size);
    const auto* const elements = static_cast<const std::byte*>(weights.data());
    std::bitset<9> is_used;
    for (size_t index = 0; index < weights.element_count() && !is_used.all(); ++index) {
        std::uint32_t bits = 0;
        std::memcpy(&bits, elements + index * size, size);
        is_used[index % is_used.size()] = is_used[index % is_used.size()] || (bits & magnitude) != 0;
    }
    return !is_used.all();
}

template <int64_t kSide>
int64_t WinogradPanel<kSide>::packed_size(const Geometry& weights) {
    const int64_t channels = channels_of(weights);
    const int64_t gains = kSide == 4 ? channels : 0;
    return cpu::packed_size(rows_per_channel<kSide>(weights.type) * channels, weights.shape[0], weights.type) + gains;
}

template <int64_t kSide>
const float* WinogradPanel<kSide>::channel_gains(const float* packed, int64_t channels, int64_t filters) {
    return kSide == 4 ? packed + cpu::packed_size(kPoints * channels, filters) : nullptr;
}

template <int64_t kSide>
void WinogradPanel<kSide>::pack(const Geometry& weights, const void* elements, float* packed, ThreadPool& pool) {
    if (weights.type == ElementType::kFloat16) {
        const Shape filters_last = weights.rank() == 5 ? Shape{2, 1, 3, 4, 0} : Shape{1, 2, 3, 0};
        pack_matrices(weights.transposed(filters_last), weights.rank() - 1, elements, packed, pool);
        return;
    }
    const int64_t panel_width = vector_kernels().panel_width;
    const int64_t cost = channels_of(weights) * panel_width * 40;
    pool.parallel_for(ceil_divide(weights.shape[0], panel_width), cost, [&](WorkRange panels) {
        for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
            pack_points<kSide>(weights, static_cast<const std::byte*>(elements), panel * panel_width, packed);
        }
    });
    if constexpr (kSide == 4) {
        const int64_t channels = channels_of(weights);
        write_channel_gains(packed, channels, weights.shape[0], packed + packed_size(weights) - channels);
    }
}

template <int64_t kSide>
WinogradPanel<kSide>::WinogradPanel(const float* packed, ElementType type, int64_t channels, int64_t filters,
                                    int64_t first_filter)
    : type_(type), channels_(channels) {
    const VectorKernels& kernels = vector_kernels();
    const int64_t rows = rows_per_channel<kSide>(type) * channels;
    rest_ = {packed + cpu::packed_size(rows, first_filter, type), packed + cpu::packed_size(rows, filters, type)};
    width_ = round_up(std::min(kernels.panel_width, filters - first_filter), kernels.lanes);
}

template <int64_t kSide>
std::span<const float> WinogradPanel<kSide>::floats(int64_t offset, int64_t size) const {
    const std::span<const float> later = rest_.subspan(std::min(offset, std::ssize(rest_)));
    return later.first(std::min(size, std::ssize(later)));
}

template <int64_t kSide>
void WinogradPanel<kSide>::read_tap(int64_t tap, float* rows) const {
    if (type_ == ElementType::kFloat16) {
        const Converter widen = converter(type_, ElementType::kFloat32);
        for (int64_t channel = 0; channel < channels_; ++channel) {
            widen(&rest_[(channel * kTaps + tap) * width_ / 2], 1, rows + channel * width_, width_);
        }
        return;
    }
    const int64_t size = channels_ * width_;
    std::array<WeightedOffset<float>, 4> terms;
    size_t count = 0;
    for (const WeightedOffset<float>& down : points_of_tap<kSide>(tap / 3)) {
        for (const WeightedOffset<float>& across : points_of_tap<kSide>(tap % 3)) {
            terms[count++] = {(down.offset * kSpan + across.offset) * size, down.weight * across.weight};
        }
    }
    blend<float>(std::span(terms).first(count), rest_.data(), rows, size);
}

template class WinogradPanel<2>;
template class WinogradPanel<4>;

}  // namespace sardonyx::cpu
