#pragma once

#include "kernels/cuda/implicit_gemm/pixel_windows.cuh"
#include "kernels/cuda/int8/requantization.cuh"

namespace sardonyx::cuda {

/// A convolution whose filters each read one channel. A task is four filters of one pixel. `kReadsWords` promises that
/// their channels are the four bytes of an aligned word.
template <bool kReadsWords>
struct DepthwiseCodes {
    int64_t tasks;
    PixelWindows windows;
    Requantization requantization;
    DataCodes data;
    bool totals_data;  ///< Only zero points of the weights need that.
    std::uint32_t taps;
    int64_t filters;
    int64_t filters_per_channel;
    int64_t channel_stride;
    int64_t tasks_per_pixel;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t row = task;
        const int64_t word = take_coordinate(row, tasks_per_pixel);
        const int64_t filter = word * kFinishedColumns;
        const OutputRun run{row * filters + filter, static_cast<int>(least(filters - filter, kFinishedColumns))};
        const Requantization::Columns columns = requantization.columns(at, filter, run.length);
        const ColumnPack<float> fetched = requantization.ending.fetch(at, run);
        const PixelWindows::Place origin = windows.origin(row);
        const ColumnPack<int64_t> channels = channel_offsets(filter);
        const std::uint32_t filler = DataCodes::stored_zero_point(at) * 0x01010101U;

        ColumnPack<std::int32_t> sums{};
        ColumnPack<std::int32_t> totals{};
#pragma unroll 3
        for (std::uint32_t number = 0; number < taps; ++number) {
            const PixelWindows::Place tap = windows.tap(number);
            const std::uint32_t codes = data.as_signed(
                windows.is_inside(origin, tap) ? read(at, origin.offset + tap.offset, channels) : filler);
            const std::uint32_t weights =
                static_cast<const std::uint32_t*>(at.inputs[1])[number * tasks_per_pixel + word];
            // With the other three weights masked, one instruction picks a code, multiplies it and adds.
#pragma unroll
            for (int lane = 0; lane < kFinishedColumns; ++lane) {
                sums[lane] = dp4a(codes, weights & 0xFFU << 8 * lane, sums[lane]);
                if (totals_data) {
                    totals[lane] = dp4a(codes, 1U << 8 * lane, totals[lane]);
                }
            }
        }

        const std::uint32_t zero_point = data.signed_zero_point(at);
        ColumnPack<std::uint32_t> data_totals;
#pragma unroll
        for (int lane = 0; lane < kFinishedColumns; ++lane) {
            data_totals[lane] = totals[lane] - taps * zero_point;
        }
        requantization.convert(at, columns, run, bits_as<ColumnPack<std::uint32_t>>(sums), zero_point, data_totals,
                               fetched);
    }

private:
    [[nodiscard]] SARDONYX_DEVICE ColumnPack<int64_t> channel_offsets(int64_t first_filter) const {
        ColumnPack<int64_t> offsets{{first_filter}};
        if constexpr (!kReadsWords) {
#pragma unroll
            for (int lane = 0; lane < kFinishedColumns; ++lane) {
                int64_t channel = least(first_filter + lane, filters - 1);
                take_coordinate(channel, filters_per_channel);
                offsets[lane] = channel * channel_stride;
            }
        }
        return offsets;
    }

    [[nodiscard]] static SARDONYX_DEVICE std::uint32_t read(const Addresses& at, int64_t pixel,
                                                            const ColumnPack<int64_t>& channels) {
        const std::uint8_t* const codes = static_cast<const std::uint8_t*>(at.inputs[0]) + pixel;
        if constexpr (kReadsWords) {
            return *reinterpret_cast<const std::uint32_t*>(codes + channels[0]);
        } else {
            return bits_as<std::uint32_t>(ColumnPack<std::uint8_t>{
                {codes[channels[0]], codes[channels[1]], codes[channels[2]], codes[channels[3]]}});
        }
    }
};

}  // namespace sardonyx::cuda
