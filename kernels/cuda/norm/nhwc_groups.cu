// Three launches: the moments of each channel in each band of pixels, those of each group, and the result.

#include "kernels/cuda/norm/nhwc_groups.h"

#include <bit>

#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/norm/statistics.cuh"

namespace sardonyx::cuda {
namespace {

using Moments = MomentStatistic::Summary;

constexpr int kBlockSize = 256;
constexpr int kPixelsInFlight = 4;
constexpr int64_t kWantedBlocks = 1024;

/// A block has a band of one image's pixels, and a tile of its channels. `threadIdx.x` chooses a piece of the channels,
/// and `threadIdx.y` the pixels.
struct Bands {
    int64_t pixels;
    int64_t channels;
    int64_t band_length;
    int64_t bands;
    int64_t tiles;

    struct Place {
        int64_t image;
        int64_t band;
        int64_t channel;
        int length;
    };

    [[nodiscard]] SARDONYX_DEVICE Place place(int lanes) const {
        int64_t image = blockIdx.x;
        const int64_t channel = (take_coordinate(image, tiles) * blockDim.x + threadIdx.x) * lanes;
        const int64_t band = take_coordinate(image, bands);
        return {image, band, channel, static_cast<int>(clamped(channels - channel, 0, lanes))};
    }

    /// Calls `visit(offset, values)` for each of the thread's pixels.
    template <typename T, typename Visitor>
    SARDONYX_DEVICE void each_pixel(const T* data, const Place& own, const Visitor& visit) const {
        const int64_t end = least((own.band + 1) * band_length, pixels);
        const int64_t spacing = blockDim.y;
        for (int64_t pixel = own.band * band_length + threadIdx.y; pixel < end; pixel += spacing * kPixelsInFlight) {
            const int64_t first = (own.image * pixels + pixel) * channels + own.channel;
            Piece<T> loaded[kPixelsInFlight];
#pragma unroll
            for (int index = 0; index < kPixelsInFlight; ++index) {
                const int length = pixel + index * spacing < end ? own.length : 0;
                loaded[index] = Piece<T>::load(data + first + index * spacing * channels, 1, length);
            }
#pragma unroll
            for (int index = 0; index < kPixelsInFlight; ++index) {
                if (pixel + index * spacing < end) {
                    float values[kPackLanes<T>];
                    loaded[index].unpack(values);
                    visit(first + index * spacing * channels, values);
                }
            }
        }
    }
};

/// Writes [images, channels, bands] summaries, so that those of a group are adjacent.
template <typename T>
struct BandMoments {
    static constexpr int kThreads = kBlockSize;
    static constexpr int kLanes = kPackLanes<T>;

    Bands cut;
    int64_t first_summary;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const Bands::Place own = cut.place(kLanes);
        Moments moments[kLanes]{};
        float count = 0;
        cut.each_pixel(static_cast<const T*>(at.inputs[0]), own, [&](int64_t /*offset*/, const float* values) {
            // Welford's update.
            count += 1;
            const float weight = fast_reciprocal(count);
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                const float distance = values[lane] - moments[lane].mean;
                moments[lane].count = count;
                moments[lane].mean += distance * weight;
                moments[lane].squares += distance * (values[lane] - moments[lane].mean);
            }
        });
        reduce_columns(moments,
                       [](const Moments& left, const Moments& right) { return MomentStatistic::merged(left, right); });
        Moments* const summaries = reinterpret_cast<Moments*>(at.scratch) + first_summary + own.band;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            if (threadIdx.y == 0 && lane < own.length) {
                summaries[(own.image * cut.channels + own.channel + lane) * cut.bands] = moments[lane];
            }
        }
    }
};

template <typename T>
struct BandNormalization {
    static constexpr int kThreads = kBlockSize;
    static constexpr int kLanes = kPackLanes<T>;

    Bands cut;
    MomentStatistic statistic;
    int64_t groups;
    Extent group_size;
    bool has_gain_per_group;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const Bands::Place own = cut.place(kLanes);
        MomentStatistic::Map maps[kLanes];
        float shifts[kLanes];
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            const int64_t channel = least(own.channel + lane, cut.channels - 1);
            int64_t group = channel;
            group_size.take_coordinate(group);
            const int64_t parameter = has_gain_per_group ? group : channel;
            maps[lane] = statistic.map_of(reinterpret_cast<const Moments*>(at.scratch)[own.image * groups + group]);
            maps[lane].factor *= static_cast<float>(static_cast<const T*>(at.inputs[1])[parameter]);
            shifts[lane] = static_cast<float>(static_cast<const T*>(at.inputs[2])[parameter]);
        }
        cut.each_pixel(static_cast<const T*>(at.inputs[0]), own, [&](int64_t offset, float* values) {
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                values[lane] = statistic.apply(maps[lane], values[lane]) + shifts[lane];
            }
            Piece<T>::of_floats(values).store(static_cast<T*>(at.output) + offset, 1, own.length);
        });
    }
};

template <typename T>
Job plan(const Shape& shape, int64_t groups, int64_t gains, float epsilon) {
    constexpr int kLanes = kPackLanes<T>;
    constexpr std::uint64_t kWidest = 8;  // 128 bytes, and few idle threads in the last tile.
    const int64_t images = shape[0];
    const int64_t channels = shape[1];
    const int64_t pixels = element_count(shape.from(2));
    const int64_t pieces = ceil_divide(channels, kLanes);
    const auto width = static_cast<int>(least(std::bit_ceil(static_cast<std::uint64_t>(pieces)), kWidest));
    const int height = kBlockSize / width;
    const int64_t tiles = ceil_divide(pieces, width);
    const int64_t band_length =
        round_up(ceil_divide(pixels, ceil_divide(kWantedBlocks, images * tiles)), 2 * kPixelsInFlight * height);
    const Bands cut{pixels, channels, band_length, ceil_divide(pixels, band_length), tiles};

    const MomentStatistic statistic{epsilon, true};
    const int64_t group_size = channels / groups;
    const BandMoments<T> measure{cut, images * groups};
    const MergeSummaries<MomentStatistic> merge{images * groups, team_for(group_size * cut.bands), statistic,
                                                group_size * cut.bands, static_cast<float>(group_size * pixels)};
    const BandNormalization<T> apply{cut, statistic, groups, Extent(group_size), gains != channels};
    const Grid grid{blocks_for(images * cut.bands * tiles, 1), dim3(width, height)};
    const auto run = [=](const Addresses& at, Queue& queue) {
        launch(measure, {grid.blocks, grid.threads, sizeof(Moments) * kLanes * kBlockSize}, at, queue);
        launch(merge, at, queue);
        launch(apply, grid, at, queue);
    };
    return {run, merge.scratch_size()};
}

}  // namespace

Job normalize_nhwc_groups(const Geometry& tensor, int64_t groups, int64_t gains, float epsilon) {
    return with_float_type(tensor.type, [&]<typename T>() { return plan<T>(tensor.shape, groups, gains, epsilon); });
}

}  // namespace sardonyx::cuda
