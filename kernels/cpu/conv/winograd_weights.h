#pragma once

#include <span>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "sardonyx/tensor.h"

namespace sardonyx::cpu {

/// Whether some tap is zero in all filters, as in an autoregressive model. Winograd's method would let the pixel under
/// it reach the output through its rounding. The weights are dense, and need not be aligned.
bool has_masked_tap(const Tensor& weights);

/// A panel of the packed filters of a Winograd convolution, for squares of outputs with this side.
///
/// Float32 filters are kept as their points, with the rows of each point together. Float16 filters keep their nine
/// taps, channel by channel, because their points would have to be rounded.
template <int64_t kSide>
class WinogradPanel {
public:
    static constexpr int64_t kSpan = kSide + 2;
    static constexpr int64_t kPoints = kSpan * kSpan;
    static constexpr int64_t kTaps = 9;

    /// In floats, for all panels. A volume's taps along its first axis count as more channels.
    static int64_t packed_size(const Geometry& weights);
    static void pack(const Geometry& weights, const void* elements, float* packed, ThreadPool& pool);

    /// For a side of 4, how much each channel counts in the filters, as a share of the most. They follow the panels.
    static const float* channel_gains(const float* packed, int64_t channels, int64_t filters);

    WinogradPanel(const float* packed, ElementType type, int64_t channels, int64_t filters, int64_t first_filter);

    /// The filters, rounded up to whole vectors.
    [[nodiscard]] int64_t width() const { return width_; }

    /// Up to `size` floats from `offset` on, which may reach into the next panel.
    [[nodiscard]] std::span<const float> floats(int64_t offset, int64_t size) const;

    /// Writes one tap of every channel. From points it is exact to within the rounding of the filter's largest tap.
    void read_tap(int64_t tap, float* rows) const;

private:
    std::span<const float> rest_;  // This panel and those after it.
    ElementType type_;
    int64_t channels_;
    int64_t width_;
};

extern template class WinogradPanel<2>;
extern template class WinogradPanel<4>;

}  // namespace sardonyx::cpu
