#include "kernels/cuda/conv/pooling.h"

#include <limits>
#include <type_traits>

#include "kernels/cuda/conv/sliding_window.cuh"
#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// The type in which elements are compared, and the maximum of none.
template <typename T>
using Compared = std::conditional_t<std::is_integral_v<T>, int, float>;

template <typename T>
constexpr Compared<T> lowest() {
    if constexpr (std::is_integral_v<T>) {
        return std::numeric_limits<T>::lowest();
    } else {
        return -kInfinity;
    }
}

/// Large windows with too few outputs to fill the GPU are shared by teams, in which each thread takes some columns.
TeamShape team_for_windows(const Window& window, int64_t tasks) {
    constexpr int64_t kLeastSharedTaps = 16;
    constexpr int64_t kEnoughThreads = 1 << 16;
    int64_t taps = 1;
    for (const WindowAxis& axis : window) {
        taps *= axis.taps;
    }
    return taps < kLeastSharedTaps ? TeamShape() : team_for(least(window.back().taps, kEnoughThreads / tasks));
}

/// Combines the elements in the window of a pack of channels.
struct WindowFolding {
    SlidingWindow window;
    int columns_per_thread;

    template <typename T, int kLanes, typename Value, typename Combine>
    [[nodiscard]] SARDONYX_DEVICE Pack<Value, kLanes> fold(const Addresses& at, const SlidingWindow::Place& place,
                                                           const Team& threads, Value identity,
                                                           const Combine& combine) const {
        using Values = Pack<Value, kLanes>;
        const auto combine_lanes = [&](Values left, const auto& right) {
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                left[lane] = combine(left[lane], static_cast<Value>(right[lane]));
            }
            return left;
        };
        Values part;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            part[lane] = identity;
        }
        const T* const input = static_cast<const T*>(at.inputs[0]) + place.channel;
        const auto take = [&](int64_t pixel, int64_t /*tap*/) {
            part = combine_lanes(part, load_pack<kLanes>(input + pixel * window.channels()));
        };
        const int first_column = threads.rank() * columns_per_thread;
        window.visit_taps(place, take, {first_column, first_column + columns_per_thread});
        return threads.reduce(part, combine_lanes);
    }
};

template <typename T, int kLanes>
struct MaxPooling {
    int64_t tasks;
    TeamShape team;
    WindowFolding folding;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        const SlidingWindow::Place place = folding.window.place_of(task);
        const auto larger = [](Compared<T> left, Compared<T> right) {
            return right > left || is_nan(right) ? right : left;
        };
        const auto largest = folding.fold<T, kLanes>(at, place, threads, lowest<T>(), larger);
        if (threads.rank() != 0) {
            return;
        }
        Pack<T, kLanes> results;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            results[lane] = static_cast<T>(largest[lane]);
        }
        store_pack(static_cast<T*>(at.output) + place.offset, results);
    }
};

/// Sums and averages.
template <typename T, int kLanes>
struct SumPooling {
    int64_t tasks;
    TeamShape team;
    WindowFolding folding;
    PoolingKind kind;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        const SlidingWindow::Place place = folding.window.place_of(task);
        auto sums =
            folding.fold<T, kLanes>(at, place, threads, 0.0F, [](float left, float right) { return left + right; });
        if (threads.rank() != 0) {
            return;
        }
        const bool counts_padding = kind == PoolingKind::kAverageWithPadding;
        const int64_t count = kind == PoolingKind::kSum ? 1 : folding.window.count_taps(place, counts_padding);
        const float scale = 1 / static_cast<float>(greatest(count, 1));
#pragma unroll
        for (float& sum : sums.lanes) {
            sum *= scale;
        }
        store_floats(static_cast<T*>(at.output) + place.offset, sums.lanes);
    }
};

/// The indices are most of the bytes that move, so a thread has only one channel.
template <typename T>
struct IndexedMaxPooling {
    int64_t tasks;
    SlidingWindow window;
    bool column_major;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const SlidingWindow::Place place = window.place_of(task);
        const T* const input = static_cast<const T*>(at.inputs[0]) + place.channel;
        Compared<T> largest = lowest<T>();
        int64_t winner = -1;
        window.visit_taps(place, [&](int64_t pixel, int64_t /*tap*/) {
            const auto value = static_cast<Compared<T>>(input[pixel * window.channels()]);
            // The first NaN is the maximum.
            if (winner < 0 || value > largest || (is_nan(value) && !is_nan(largest))) {
                largest = value;
                winner = pixel;
            }
        });
        static_cast<T*>(at.output)[place.offset] = static_cast<T>(largest);
        static_cast<int64_t*>(at.further_outputs[0])[place.offset] = winner < 0 ? -1 : index_of(place, winner);
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t index_of(const SlidingWindow::Place& place, int64_t pixel) const {
        const int64_t planes = window.axis(0).input_size;
        const int64_t rows = window.axis(1).input_size;
        const int64_t columns = window.axis(2).input_size;
        const int64_t area = planes * rows * columns;
        int64_t within = pixel - place.image * area;
        if (column_major) {
            const int64_t x = take_coordinate(within, columns);
            const int64_t y = take_coordinate(within, rows);
            within += (x * rows + y) * planes;
        }
        return (place.image * window.channels() + place.channel) * area + within;
    }
};

template <typename Visitor>
Job with_type_of_maxima(ElementType type, const Visitor& visit) {
    if (type == ElementType::kInt8) {
        return visit.template operator()<std::int8_t>();
    }
    return type == ElementType::kUInt8 ? visit.template operator()<std::uint8_t>() : with_float_type(type, visit);
}

template <template <typename, int> typename Kernel, typename T, typename... Settings>
Job pool_packs(const Window& window, const Geometry& output, Settings... settings) {
    return with_lanes_for<T>(output.shape[1], [&]<int kLanes>() {
        const int64_t tasks = output.element_count() / kLanes;
        const TeamShape team = team_for_windows(window, tasks);
        const WindowFolding folding{SlidingWindow(window, output, kLanes),
                                    static_cast<int>(ceil_divide(window.back().taps, team.size))};
        return job_of(Kernel<T, kLanes>{tasks, team, folding, settings...});
    });
}

}  // namespace

Job pool(PoolingKind kind, const Window& window, const Geometry& output) {
    if (kind == PoolingKind::kMaximum) {
        return with_type_of_maxima(output.type,
                                   [&]<typename T>() { return pool_packs<MaxPooling, T>(window, output); });
    }
    return with_float_type(output.type, [&]<typename T>() { return pool_packs<SumPooling, T>(window, output, kind); });
}

Job pool_maxima_with_indices(const Window& window, bool column_major, const Geometry& output) {
    return with_type_of_maxima(output.type, [&]<typename T>() {
        return job_of(IndexedMaxPooling<T>{output.element_count(), SlidingWindow(window, output, 1), column_major});
    });
}

}  // namespace sardonyx::cuda
