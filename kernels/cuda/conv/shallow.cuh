#pragma once

#include "kernels/cuda/conv/fused_epilogue.cuh"
#include "kernels/cuda/conv/plane.cuh"

// A convolution with few products for each output, such as a network's stem or a 1x1 one that adds channels. Writing
// the output takes most of its time, so a library's further passes for the layout and the activation would double it.
//
// It is the product of [pixels, depth] and [depth, filters]. A block keeps the weights of 64 filters in shared memory,
// with a table of where each step of the depth lies in a window, and goes through tiles of 128 pixels. A warp has 32 of
// those, whose windows it reads straight into registers. With g = lane / 4 and t = lane % 4, a lane sums
//
//     pixels g, g + 8, g + 16 and g + 24    by    filters 8t to 8t + 7 of each strip of 32 filters
//
// That is what `mma` gives a lane if column 2t + e of a strip's fragment j is filter 8t + 2j + e, so the weights are
// stored in that order. Which step of the depth is which word of a fragment does not matter while both factors agree.
// float32 has the same arrangement, and plain multiply-adds.

namespace sardonyx::cuda {

/// Which axis of the weights is innermost. Filters are only for 1x1 ones, as on the right of a matrix product.
enum class WeightOrder : std::uint8_t { kTaps, kChannels, kFilters };

/// `kReadsPacks` is for a channels-last input and a depth that runs along the channels first, whose channels fill whole
/// packs.
template <typename T, bool kReadsPacks>
struct ShallowConvolution {
    static constexpr int kThreads = 128;
    static constexpr int kResidentBlocks = 3;
    static constexpr bool kWaitsItself = true;

    static constexpr int kStrips = 2;
    static constexpr int kStripFilters = 32;
    static constexpr int kBlockFilters = kStrips * kStripFilters;
    static constexpr int kWarpFilters = kBlockFilters * kWarpSize / kThreads;  ///< While the weights are staged.
    static constexpr int kLaneFilters = 8;
    static constexpr int kLanePixels = 4;
    static constexpr int kPixelStep = 8;

    static constexpr bool kUsesTensorCores = sizeof(T) == 2;
    static constexpr int kLanes = kPackLanes<T>;
    static constexpr int kLoadLanes = kReadsPacks ? kLanes : 1;

    /// The depth of one round. For tensor cores four lanes share it, and otherwise each has all of it.
    static constexpr int kChunk = kUsesTensorCores ? 4 * kLanes : kLanes;

    /// A small batch has too few warps to hide a load, so the next chunk is under way while one is used. Single
    /// elements of 16 bits would take too many registers.
    static constexpr bool kLooksAhead = kReadsPacks || !kUsesTensorCores;

    /// The corner of a window in the input, or a step of the depth relative to that. Offsets wrap around in the
    /// padding.
    struct alignas(16) Spot {
        std::uint32_t offset;
        int y;
        int x;
    };

    using Sums = float[kLanePixels * kLaneFilters];
    using Values = Pack<Pack<T>, kLanePixels>;

    Plane plane;
    std::uint32_t image_stride;
    std::uint32_t channel_stride;
    std::uint32_t row_stride;
    std::uint32_t column_stride;
    Divisor output_width;
    Divisor output_height;
    std::uint32_t pixels;
    int channels;
    int filters;
    int depth;
    WeightOrder order;
    bool has_resident_weights;
    FusedEpilogue epilogue;

    [[nodiscard]] constexpr int padded_depth() const { return (depth + kChunk - 1) / kChunk * kChunk; }

    /// Of a filter's weights in shared memory. An odd number of chunks keeps the lanes on different banks.
    [[nodiscard]] constexpr int pitch() const { return (padded_depth() / kChunk | 1) * kChunk; }

    [[nodiscard]] constexpr size_t shared_bytes() const {
        return kBlockFilters * pitch() * sizeof(T) + padded_depth() * sizeof(Spot);
    }

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        T* const weights = dynamic_shared<T>();
        Spot* const steps = reinterpret_cast<Spot*>(weights + kBlockFilters * pitch());
        const auto first_filter = static_cast<int>(blockIdx.x) * kBlockFilters;
        if (!has_resident_weights) {
            wait_for_earlier_kernels();
        }
        if (order == WeightOrder::kFilters) {
            stage_transposed_weights(static_cast<const T*>(at.inputs[1]), first_filter, weights);
        } else {
            stage_weights(static_cast<const T*>(at.inputs[1]), first_filter, weights);
        }
#pragma unroll 1
        for (auto step = static_cast<int>(threadIdx.x); step < padded_depth(); step += kThreads) {
            steps[step] = spot_of_step(step);
        }
        barrier();
        wait_for_earlier_kernels();
        const std::uint32_t start = blockIdx.y * kThreads + threadIdx.x / kWarpSize * kWarpSize;
#pragma unroll 1
        for (std::uint32_t first = start; first < pixels; first += gridDim.y * kThreads) {
            convolve_tile(at, weights, steps, first + group(), first_filter);
        }
    }

private:
    static SARDONYX_DEVICE int group() { return static_cast<int>(threadIdx.x % kWarpSize / 4); }
    static SARDONYX_DEVICE int member() { return static_cast<int>(threadIdx.x % 4); }

    /// Where a step of the depth goes in a filter's row. If the lanes gather single elements, they take turns, so that
    /// one load of the warp reads neighbours.
    static SARDONYX_DEVICE int column_of(int step) {
        const int within = step % kChunk;
        return kUsesTensorCores && !kReadsPacks ? step - within + within % 4 * kLanes + within / 4 : step;
    }

    /// Where one of the block's filters goes: 8t + 2j + e in a strip becomes 8j + 2t + e.
    static SARDONYX_DEVICE int row_of(int filter) {
        return filter / kStripFilters * kStripFilters + filter % 8 / 2 * 8 + filter % kStripFilters / 8 * 2 +
               filter % 2;
    }

    SARDONYX_DEVICE void stage_weights(const T* source, int first_filter, T* weights) const {
        const auto own = static_cast<int>(threadIdx.x / kWarpSize) * kWarpFilters;
        const auto lane = static_cast<int>(threadIdx.x % kWarpSize);
#pragma unroll 1
        for (int step = lane * kLoadLanes; step < padded_depth(); step += kWarpSize * kLoadLanes) {
            Pack<T, kLoadLanes> loaded[kWarpFilters];
#pragma unroll
            for (int index = 0; index < kWarpFilters; ++index) {
                const int filter = first_filter + own + index;
                const std::uint32_t offset = static_cast<std::uint32_t>(filter) * depth + step;
                loaded[index] = load_pack_if<kLoadLanes>(filter < filters && step < depth, source, offset);
            }
#pragma unroll
            for (int index = 0; index < kWarpFilters; ++index) {
                store_pack(weights + row_of(own + index) * pitch() + column_of(step), loaded[index]);
            }
        }
    }

    SARDONYX_DEVICE void stage_transposed_weights(const T* source, int first_filter, T* weights) const {
        constexpr int kPacks = kWarpFilters / kLanes;
        const auto own = static_cast<int>(threadIdx.x / kWarpSize * kWarpFilters + threadIdx.x % kPacks * kLanes);
        const int filter = first_filter + own;
#pragma unroll 6
        for (auto step = static_cast<int>(threadIdx.x % kWarpSize / kPacks); step < padded_depth();
             step += kWarpSize / kPacks) {
            const std::uint32_t offset = static_cast<std::uint32_t>(step) * filters + filter;
            const Pack<T> loaded = load_pack_if<kLanes>(filter < filters && step < depth, source, offset);
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                weights[row_of(own + lane) * pitch() + column_of(step)] = loaded[lane];
            }
        }
    }

    [[nodiscard]] SARDONYX_DEVICE Spot spot_of_step(int step) const {
        if (step >= depth) {
            return {0, -Plane::kFar, 0};
        }
        const int taps = plane.down.taps * plane.across.taps;
        const int channel = order == WeightOrder::kTaps ? step / taps : step % channels;
        const int tap = order == WeightOrder::kTaps ? step % taps : step / channels;
        return spot_at(channel * channel_stride, tap / plane.across.taps * plane.down.dilation,
                       tap % plane.across.taps * plane.across.dilation);
    }

    [[nodiscard]] SARDONYX_DEVICE Spot corner_of(std::uint32_t pixel) const {
        const int x = plane.across.origin(output_width.take_coordinate(pixel));
        const int y = plane.down.origin(output_height.take_coordinate(pixel));
        return spot_at(pixel * image_stride, y, x);
    }

    [[nodiscard]] SARDONYX_DEVICE Spot spot_at(std::uint32_t offset, int y, int x) const {
        return {offset + y * row_stride + x * column_stride, y, x};
    }

    /// This lane's pack of one chunk, for each of its pixels.
    SARDONYX_DEVICE Values gather(const T* input, const Spot (&corners)[kLanePixels], const Spot* chunk) const {
        constexpr int kLoads = kLanes / kLoadLanes;
        Pack<Pack<T, kLoadLanes>, kLoads> loaded[kLanePixels];
#pragma unroll
        for (int load = 0; load < kLoads; ++load) {
            const Spot step = chunk[kUsesTensorCores ? load * 4 + member() * kLoadLanes : load];
#pragma unroll
            for (int pixel = 0; pixel < kLanePixels; ++pixel) {
                const Spot& corner = corners[pixel];
                const bool is_inside = plane.down.holds(corner.y + step.y) && plane.across.holds(corner.x + step.x);
                loaded[pixel][load] = load_pack_if<kLoadLanes>(is_inside, input, corner.offset + step.offset);
            }
        }
        Values values;
#pragma unroll
        for (int pixel = 0; pixel < kLanePixels; ++pixel) {
            values[pixel] = bits_as<Pack<T>>(loaded[pixel]);
        }
        return values;
    }

    /// `weights` is the chunk in the first row of a strip.
    SARDONYX_DEVICE void multiply_on_tensor_cores(const Values& values, const T* weights, Sums& sums) const {
        using Words = Pack<std::uint32_t>;
#pragma unroll
        for (int fragment = 0; fragment < kLaneFilters / 2; ++fragment) {
            const auto right =
                bits_as<Words>(load_pack<kLanes>(weights + (fragment * 8 + group()) * pitch() + member() * kLanes));
#pragma unroll
            for (int pixel = 0; pixel < kLanePixels; pixel += 2) {
                const auto upper = bits_as<Words>(values[pixel]);
                const auto lower = bits_as<Words>(values[pixel + 1]);
                const int top = pixel * kLaneFilters + 2 * fragment;
                const int bottom = top + kLaneFilters;
                float tile[4] = {sums[top], sums[top + 1], sums[bottom], sums[bottom + 1]};
#pragma unroll
                for (int word = 0; word < 4; word += 2) {
                    const std::uint32_t left[4] = {upper[word], lower[word], upper[word + 1], lower[word + 1]};
                    mma<T>(tile, left, right[word], right[word + 1]);
                }
                sums[top] = tile[0];
                sums[top + 1] = tile[1];
                sums[bottom] = tile[2];
                sums[bottom + 1] = tile[3];
            }
        }
    }

    SARDONYX_DEVICE void multiply_plainly(const Values& values, const T* weights, Sums& sums) const {
#pragma unroll
        for (int filter = 0; filter < kLaneFilters; ++filter) {
            const Pack<T> weight = load_pack<kLanes>(weights + (filter / 2 * 8 + 2 * member() + filter % 2) * pitch());
#pragma unroll
            for (int index = 0; index < kLanes * kLanePixels; ++index) {
                const int pixel = index % kLanePixels;
                const int lane = index / kLanePixels;
                sums[pixel * kLaneFilters + filter] += weight[lane] * values[pixel][lane];
            }
        }
    }

    /// A lane with pixels beyond the last one repeats that, because `mma` needs the whole warp.
    SARDONYX_DEVICE void convolve_tile(const Addresses& at, const T* weights, const Spot* steps,
                                       std::uint32_t first_pixel, int first_filter) const {
        Spot corners[kLanePixels];
#pragma unroll
        for (int pixel = 0; pixel < kLanePixels; ++pixel) {
            corners[pixel] = corner_of(least(first_pixel + pixel * kPixelStep, pixels - 1));
        }
        Sums sums[kStrips] = {};
        const T* const input = static_cast<const T*>(at.inputs[0]);
        Values next{};
        if constexpr (kLooksAhead) {
            next = gather(input, corners, steps);
        }
#pragma unroll 1
        for (int chunk = 0; chunk < depth; chunk += kChunk) {
            const Values values = kLooksAhead ? next : gather(input, corners, steps + chunk);
            if (kLooksAhead && chunk + kChunk < depth) {
                next = gather(input, corners, steps + chunk + kChunk);
            }
#pragma unroll
            for (int strip = 0; strip < kStrips; ++strip) {
                if (first_filter + strip * kStripFilters < filters) {
                    const T* const strip_weights = weights + strip * kStripFilters * pitch() + chunk;
                    if constexpr (kUsesTensorCores) {
                        multiply_on_tensor_cores(values, strip_weights, sums[strip]);
                    } else {
                        multiply_plainly(values, strip_weights, sums[strip]);
                    }
                }
            }
        }
#pragma unroll
        for (int strip = 0; strip < kStrips; ++strip) {
            const int filter = first_filter + strip * kStripFilters + member() * kLaneFilters;
            if (filter < filters && first_pixel < pixels) {
                const auto pixels_left = static_cast<int>((pixels - first_pixel + kPixelStep - 1) / kPixelStep);
                epilogue.store<T, kLaneFilters>(at, sums[strip], filter, int64_t{first_pixel} * filters + filter,
                                                int64_t{kPixelStep} * filters, pixels_left);
            }
        }
    }
};

}  // namespace sardonyx::cuda
