#include "kernels/cuda/gemm/split_policy.h"

#include "kernels/cuda/gemm/split_product.h"

namespace sardonyx::cuda {
namespace {

/// A100, H100 and B200 sum float16 products in float32 at least 14 times as fast as they multiply float32. On GeForce
/// cards and their siblings for servers that is 2 to 4 times, which the three products would use up.
bool gains_by_splitting(const DeviceTraits& device) {
    const int major = device.compute_capability / 10;
    return device.compute_capability == 80 || major == 9 || major == 10;
}

}  // namespace

SplitPolicy::SplitPolicy(Mode mode, size_t weight_limit, const DeviceTraits& device)
    : mode_(mode == Mode::kWhereFaster && !gains_by_splitting(device) ? Mode::kNever : mode), room_(weight_limit) {}

bool SplitPolicy::splits(int64_t rows, int64_t depth, int64_t columns, bool has_pieces) const {
    if (mode_ == Mode::kNever || depth % kSplitDepthMultiple != 0) {
        return false;
    }
    // In picoseconds on an H100, where a product reaches 45 TFLOP/s in float32 and 200 in pieces, and memory 2.5 TB/s.
    constexpr double kSavedByEachTerm = 2 / 45.0 - 2 / 200.0;
    constexpr double kSplittingAnElement = 10 / 2.5;
    constexpr double kFinishingAnElement = 8 / 2.5;
    constexpr double kLaunch = 1.5e6;
    // Fewer rows wait for the weights, whose pieces are larger.
    constexpr int64_t kLeastRows = 64;

    const auto m = static_cast<double>(rows);
    const auto k = static_cast<double>(depth);
    const auto n = static_cast<double>(columns);
    const double for_weights = has_pieces ? 0 : k * n * kSplittingAnElement + kLaunch;
    const double spent = m * k * kSplittingAnElement + m * n * kFinishingAnElement + 2 * kLaunch + for_weights;
    return mode_ == Mode::kAlways || (rows >= kLeastRows && m * k * n * kSavedByEachTerm > spent);
}

bool SplitPolicy::admit_pieces(size_t size) {
    const bool fits = size <= room_;
    room_ -= fits ? size : 0;
    return fits;
}

}  // namespace sardonyx::cuda
