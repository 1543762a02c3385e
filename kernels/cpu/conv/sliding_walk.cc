#include "kernels/cpu/conv/sliding_walk.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "core/tensor/element_traits.h"

#include "core/memory/aligned_memory.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

/// The tallest window that the kernels slide, as rows of 3, 5 or 7 taps are the widest.
constexpr int64_t kMaxRows = 7;
constexpr WindowAxis kSingleRow{.input_size = 1, .output_size = 1, .taps = 1};

}  // namespace

bool SlidingWalk::suits(const Window& window) {
    const WindowAxis& across = window.back();
    return window.size() <= 2 && window[0].taps <= kMaxRows && across.dilation == 1 && across.stride <= 2 &&
           (across.taps == 3 || across.taps == 5 || across.taps == 7) && across.output_size >= kSlidingPixels;
}

SlidingWalk::SlidingWalk(const Geometry& input, const Window& window, int threads)
    : down_(window.size() == 2 ? window[0] : kSingleRow),
      across_(window.back()),
      images_(input.shape[0]),
      channels_(input.shape[1]),
      pixel_size_(channels_ * static_cast<int64_t>(element_size(input.type))) {
    constexpr int64_t kEnoughRowsPerThread = 6;
    const int64_t rows = images_ * down_.output_size;
    if (rows < kEnoughRowsPerThread * threads) {
        const int64_t most = std::max<int64_t>(channels_ / (2 * kFloatsPerLine), 1);
        groups_ = std::min(threads / std::gcd<int64_t>(threads, rows), most);
    }
}

void SlidingWalk::run(const void* input, const void* padding, ThreadPool& pool,
                      FunctionRef<void(const SlidingBlock&, int64_t)> visit) const {
    // A multiply-add for each tap and about 8 more to finish an output, at about 12 a cycle.
    const int64_t cost = across_.output_size * channels_ * (down_.taps * across_.taps + 8) / 12;
    pool.parallel_for(images_ * down_.output_size * groups_, cost / groups_, [&](WorkRange tasks) {
        for (int64_t task = tasks.begin; task < tasks.end; ++task) {
            const int64_t row = task / groups_;
            const int64_t image_offset = row / down_.output_size * down_.input_size * across_.input_size * pixel_size_;
            walk_row({static_cast<const std::byte*>(input) + image_offset, down_.input_size}, padding, row, visit,
                     task % groups_);
        }
    });
}

void SlidingWalk::walk_row(Lines lines, const void* padding, int64_t row,
                           FunctionRef<void(const SlidingBlock&, int64_t)> visit, int64_t group) const {
    const auto first_channel_of = [&](int64_t index) {
        return std::min(round_up(channels_ * index / groups_, kFloatsPerLine), channels_);
    };
    const int64_t output_row = row % down_.output_size;
    const WindowAxis::Taps taps = down_.taps_inside_input(output_row);
    const int64_t width = (kSlidingPixels - 1) * across_.stride + across_.taps;
    std::array<const void*, kMaxRows * (2 * kSlidingPixels + 5)> pixels;
    const SlidingBlock block{.pixels = pixels.data(),
                             .first_row = taps.first,
                             .rows = taps.count(),
                             .taps = across_.taps,
                             .stride = across_.stride,
                             .channels = channels_,
                             .first_channel = first_channel_of(group),
                             .end_channel = first_channel_of(group + 1)};
    std::array<const std::byte*, kMaxRows> starts{};
    for (int64_t tap = taps.first; tap < taps.last; ++tap) {
        const int64_t line = down_.position(output_row, tap) % lines.count;
        starts[tap] = static_cast<const std::byte*>(lines.first) + line * across_.input_size * pixel_size_;
    }
    for (int64_t next = 0; next < across_.output_size; next += kSlidingPixels) {
        const int64_t first = std::min(next, across_.output_size - kSlidingPixels);
        const int64_t start = across_.position(first, 0);
        const void** pixel = pixels.data();
        for (int64_t tap = taps.first; tap < taps.last; ++tap) {
            for (int64_t column = start; column < start + width; ++column) {
                *pixel++ = column >= 0 && column < across_.input_size ? starts[tap] + column * pixel_size_ : padding;
            }
        }
        visit(block, (row * across_.output_size + first) * channels_);
    }
}

}  // namespace sardonyx::cpu
