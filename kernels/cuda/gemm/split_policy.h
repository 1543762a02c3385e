#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/cuda/device_traits.h"

namespace sardonyx::cuda {

/// Which float32 products go to tensor cores in pieces, as `split_product.h` describes.
class SplitPolicy {
public:
    enum class Mode : std::uint8_t { kNever, kWhereFaster, kAlways };

    static constexpr std::size_t kUsualWeightLimit = std::size_t{2} << 30;

    SplitPolicy() = default;

    /// The pieces of weights that are split at load may take `weight_limit` bytes.
    SplitPolicy(Mode mode, std::size_t weight_limit, const DeviceTraits& device);

    /// Never `kWhereFaster` on a GPU that has nothing to gain.
    [[nodiscard]] Mode mode() const { return mode_; }

    /// Weights that have no pieces yet must be split in each run, which takes more rows to pay.
    [[nodiscard]] bool splits(std::int64_t rows, std::int64_t depth, std::int64_t columns, bool has_pieces) const;

    /// Whether there is room for more pieces, which then count against the limit. Only for use while loading.
    bool admit_pieces(std::size_t size);

private:
    Mode mode_ = Mode::kNever;
    std::size_t room_ = 0;
};

}  // namespace sardonyx::cuda
