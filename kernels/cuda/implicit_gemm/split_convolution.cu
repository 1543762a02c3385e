#include "kernels/cuda/implicit_gemm/split_convolution.h"

#include <cmath>

#include "kernels/cuda/device/tf32.cuh"
#include "kernels/cuda/implicit_gemm/implicit_gemm.cuh"

namespace sardonyx::cuda {
namespace {

/// Tensor cores drop the last 13 bits of a subnormal too. With this factor, no piece is one.
constexpr float kFactorScale = 0x1p24F;
constexpr float kSumScale = kFactorScale * kFactorScale;

/// NVIDIA does not say whether a sum that overflows on tensor cores becomes infinite or stays just below.
constexpr float kLargestSureSum = 0x1p126F;

template <int kCount>
struct ScaledPieces {
    SARDONYX_DEVICE explicit ScaledPieces(const std::uint32_t (&words)[kCount]) {
#pragma unroll
        for (int index = 0; index < kCount; ++index) {
            const auto number = bits_as<float>(words[index]) * kFactorScale;
            high[index] = nearest_tf32(number);
            low[index] = bits_as<std::uint32_t>(number - bits_as<float>(high[index]));
        }
    }

    std::uint32_t high[kCount];
    std::uint32_t low[kCount];
};

struct SplitArithmetic {
    using Element = float;
    using Sum = float;
    [[maybe_unused]] static constexpr int kTurnsTogether = 1;

    template <int kRowFragments>
    struct Sums {
        float large[kRowFragments][kWarpColumnFragments][4];
        float small[kRowFragments][kWarpColumnFragments][4];

        [[nodiscard]] SARDONYX_DEVICE Pack<float, 2> pair(int row, int column, int side) const {
            const auto whole = [&](int slot) { return large[row][column][slot] + small[row][column][slot]; };
            return {{whole(2 * side), whole(2 * side + 1)}};
        }
    };

    [[nodiscard]] static SARDONYX_DEVICE float filler(const Addresses& /*at*/) { return 0; }

    /// Tensor cores round towards zero, which would add up along the depth. So only the small terms are summed there.
    template <int kRowFragments>
    static SARDONYX_DEVICE void add(Sums<kRowFragments>& sums, const LeftFragment (&lefts)[kRowFragments],
                                    const RightFragments& rights) {
        const ScaledPieces<2 * kWarpColumnFragments> right(rights);
#pragma unroll
        for (int row = 0; row < kRowFragments; ++row) {
            const ScaledPieces<4> left(lefts[row]);
            float step[kWarpColumnFragments][4] = {};
            multiply(sums.small[row], left.low, right.high);
            multiply(step, left.high, right.high);
            multiply(sums.small[row], left.high, right.low);
#pragma unroll
            for (int index = 0; index < 4 * kWarpColumnFragments; ++index) {
                sums.large[row][index / 4][index % 4] += step[index / 4][index % 4];
            }
        }
    }

    static SARDONYX_DEVICE void multiply(float (&sums)[kWarpColumnFragments][4], const LeftFragment& left,
                                         const RightFragments& right) {
#pragma unroll
        for (int column = 0; column < kWarpColumnFragments; ++column) {
            mma<Tf32>(sums[column], left, right[2 * column], right[2 * column + 1]);
        }
    }
};

/// One sum in plain float32. It stops at NaN, so that data that is full of it costs little.
SARDONYX_DEVICE_CALL float plain_sum(const ImplicitFactors& factors, const float* left, const float* right,
                                     int64_t row) {
    const PixelWindows::Place origin = factors.windows.origin(row);
    float sum = 0;
#pragma unroll 1
    for (std::uint32_t chunk = 0; chunk < factors.depth_chunks && !std::isnan(sum); ++chunk) {
        constexpr int kLanes = kPackLanes<float>;
        std::uint32_t tap_number = chunk;
        const std::uint32_t channel = factors.chunks_per_tap.take_coordinate(tap_number) * kLanes;
        const PixelWindows::Place tap = factors.windows.tap(tap_number);
        const Pack<float> data = factors.windows.is_inside(origin, tap)
                                     ? load_pack<kLanes>(left + (origin.offset + tap.offset + channel))
                                     : Pack<float>{};
        const Pack<float> weights = load_pack<kLanes>(right + int64_t{chunk} * kLanes);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            sum = std::fma(data[lane], weights[lane], sum);
        }
    }
    return sum;
}

struct SplitEpilogue {
    FloatEnding ending;
    bool has_bias;

    [[nodiscard]] SARDONYX_DEVICE ColumnPack<float> columns(const Addresses& at, int64_t first, int length) const {
        return has_bias ? load_column_bias(at, first, length) : ColumnPack<float>{};
    }

    template <typename Tile>
    SARDONYX_DEVICE void write(const Addresses& at, const ImplicitFactors& factors, const ColumnPack<float>& bias,
                               const ProductPlace& place, const OutputRun& run, const StagedSums<float, Tile>& staged,
                               const ColumnPack<float>& fetched) const {
        ColumnPack<float> values = staged.sums();
#pragma unroll
        for (int lane = 0; lane < kFinishedColumns; ++lane) {
            // The low piece of an infinity is NaN, and scaling may have made an infinity of a finite number.
            const bool is_sure = std::fabs(values[lane]) < kLargestSureSum;
            values[lane] *= 1 / kSumScale;
            if (!is_sure && lane < run.length) {
                values[lane] = plain_sum(factors, factors.left<float>(at, place.matrix),
                                         factors.right<float>(at, place.matrix, place.column + lane), place.row);
            }
            values[lane] += bias[lane];
        }
        ending.write(at, run, values, fetched);
    }
};

}  // namespace

bool can_split(const ConvolutionShape& shape) {
    return shape.input.type == ElementType::kFloat32 && shape.input.element_count() > 0 &&
           shape.group_channels() % kPackLanes<float> == 0 && ImplicitProduct::of(shape).has_short_indices();
}

bool is_worth_splitting(const ConvolutionShape& shape) {
    constexpr int64_t kLeastChannels = 16;
    constexpr int64_t kLeastDepth = 64;
    return shape.group_channels() >= kLeastChannels && shape.group_channels() * shape.tap_count() >= kLeastDepth &&
           shape.filters / shape.groups >= SmallProductTile::kColumns;
}

Job convolve_by_splitting(const ConvolutionShape& shape, const Epilogue& epilogue, const DeviceTraits& device) {
    const auto operand = epilogue.residual ? FloatEnding::Operand::kResidual : FloatEnding::Operand::kNone;
    return multiply_in_tiles(device, ImplicitProduct::of(shape), SplitArithmetic(),
                             SplitEpilogue{{operand, epilogue.activation}, epilogue.bias.has_value()});
}

}  // namespace sardonyx::cuda
