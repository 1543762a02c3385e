#include "kernels/cpu/conv/window_walk.h"

#include "core/memory/aligned_memory.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

/// Long enough to be worth a call, and short enough for its output to stay in cache until an activation reads it.
constexpr int64_t kMaxSpanElements = 4096;

int64_t count_with_padding(const WindowAxis& axis, int64_t output) {
    return axis.taps_within(output, -axis.pad_begin, axis.input_size + axis.pad_end).count();
}

/// Multiplies the first `count` taps by those of one more axis, into `result`, which may be `taps` itself.
int64_t add_axis(const Tap* taps, int64_t count, const WindowAxis& axis, WindowAxis::Taps along, int64_t stride,
                 Tap* result) {
    for (int64_t outer = count; outer-- > 0;) {
        const Tap base = taps[outer];
        for (int64_t tap = along.first; tap < along.last; ++tap) {
            result[outer * along.count() + tap - along.first] = {base.input_offset + tap * axis.dilation * stride,
                                                                 base.index * axis.taps + tap};
        }
    }
    return count * along.count();
}

}  // namespace

WindowWalk::WindowWalk(const Geometry& input, const Window& window, int threads, int64_t effort)
    : window_(window),
      input_strides_(input.strides.from(2)),
      image_stride_(input.strides[0]),
      channels_(input.shape[1]),
      rows_(input.shape[0]),
      threads_(threads),
      effort_(effort) {
    for (const WindowAxis& axis : window) {
        taps_per_thread_ *= std::clamp<int64_t>(axis.input_size, 1, axis.taps);
        rows_ *= &axis != &window.back() ? axis.output_size : 1;
    }
    // Room for the taps of a row's outer axes and for those of a span, on cache lines of their own.
    taps_per_thread_ = round_up<int64_t>(2 * taps_per_thread_, 2 * kAlignment / sizeof(Tap));

    const WindowAxis& last = window.back();
    // A huge window gets short spans, between which a run can stop.
    const int64_t span_elements = std::min(kMaxSpanElements, 32 * kCyclesPerCheck / taps_per_thread_);
    const int64_t max_pixels = round_up(span_elements / (channels_ + 1) + 1, int64_t{8});
    constexpr int64_t kCyclesPerWindow = 20;
    stoppable_for(last.output_size, kCyclesPerWindow, [&](int64_t output) {
        const Stretch next{output, 1, last.taps_inside_input(output), count_with_padding(last, output)};
        if (!stretches_.empty() && stretches_.back().taps == next.taps &&
            stretches_.back().taps_with_padding == next.taps_with_padding && stretches_.back().count < max_pixels) {
            ++stretches_.back().count;
        } else {
            stretches_.push_back(next);
        }
    });
}

void WindowWalk::run(std::byte* scratch, ThreadPool& pool, FunctionRef<void(const Span&)> visit) const {
    // A row's taps, at 16 a cycle.
    const int64_t cost = window_.back().output_size * channels_ * taps_per_thread_ / 16 * effort_;
    pool.parallel_for(rows_, cost, [&](WorkRange range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            walk_row(row, reinterpret_cast<Tap*>(scratch) + range.thread * taps_per_thread_, visit);
        }
    });
}

void WindowWalk::walk_row(int64_t row, Tap* taps, FunctionRef<void(const Span&)> visit) const {
    const size_t outer_axes = window_.size() - 1;
    std::array<int64_t, kMaxRank> position{};
    int64_t image = row;
    for (size_t index = outer_axes; index-- > 0;) {
        position[index] = image % window_[index].output_size;
        image /= window_[index].output_size;
    }

    int64_t row_offset = image * image_stride_;
    int64_t outer_count = 1;
    int64_t outer_with_padding = 1;
    taps[0] = {0, 0};
    for (size_t index = 0; index < outer_axes; ++index) {
        const WindowAxis& axis = window_[index];
        outer_count =
            add_axis(taps, outer_count, axis, axis.taps_inside_input(position[index]), input_strides_[index], taps);
        outer_with_padding *= count_with_padding(axis, position[index]);
        row_offset += axis.position(position[index], 0) * input_strides_[index];
    }

    const WindowAxis& last = window_.back();
    Tap* const span_taps = taps + outer_count;
    CheckpointCounter counter;
    for (const Stretch& stretch : stretches_) {
        const int64_t count = add_axis(taps, outer_count, last, stretch.taps, input_strides_.back(), span_taps);
        visit({.input_offset = row_offset + last.position(stretch.first, 0) * input_strides_.back(),
               .output_offset = (row * last.output_size + stretch.first) * channels_,
               .pixels = stretch.count,
               .taps = {span_taps, static_cast<size_t>(count)},
               .taps_with_padding = outer_with_padding * stretch.taps_with_padding});
        counter.add(stretch.count * count * (channels_ / 8 + 1) * effort_);
    }
}

}  // namespace sardonyx::cpu
