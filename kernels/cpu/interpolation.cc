#include "kernels/cpu/interpolation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/checked_arithmetic.h"
#include "core/checkpoint.h"
#include "core/element_traits.h"
#include "core/number_conversion.h"
#include "core/rounding.h"
#include "core/type_dispatch.h"
#include "kernels/cpu/element_reader.h"

namespace sardonyx::cpu {
namespace {

/// Two buffers of this size stay in the second-level cache.
constexpr int64_t kTileBytes = 384 << 10;
constexpr int64_t kTilesPerThread = 4;

/// Weighted sums along one axis of some rows, each position of which is a block of contiguous elements.
template <typename T>
struct RowBlending {
    const WeightedOffset<T>* terms;
    int64_t taps;
    int64_t input_size;
    int64_t output_size;
    int64_t block;

    void run(int64_t rows, const T* source, T* destination, ThreadPool& pool) const {
        pool.parallel_for(rows * output_size, taps * (block / 4 + 1), [&](WorkRange range) {
            for (int64_t row = range.begin / output_size; row * output_size < range.end; ++row) {
                const int64_t start = row * output_size;
                blend_outputs(source + row * input_size * block, destination + start * block,
                              std::max<int64_t>(range.begin - start, 0), std::min(range.end - start, output_size));
            }
        });
    }

    void blend_outputs(const T* from, T* to, int64_t first, int64_t last) const {
        if (block > 1) {
            for (int64_t output = first; output < last; ++output) {
                blend<T>(std::span(terms + output * taps, taps), from, to + output * block, block);
            }
        } else if (taps == 2) {
            blend_elements(std::integral_constant<int64_t, 2>(), from, to, first, last);
        } else if (taps == 4) {
            blend_elements(std::integral_constant<int64_t, 4>(), from, to, first, last);
        } else {
            blend_elements(taps, from, to, first, last);
        }
    }

    template <typename Count>
    void blend_elements(Count count, const T* from, T* __restrict to, int64_t first, int64_t last) const {
        const WeightedOffset<T>* term = terms + first * count;
        for (int64_t output = first; output < last; ++output) {
            T sum = 0;
            for (int64_t tap = 0; tap < count; ++tap, ++term) {
                sum += term->weight * from[term->offset];
            }
            to[output] = sum;
        }
    }
};

/// A pass along an inner axis costs the most for each element, so those come when the tensor is smallest.
Shape interpolation_order(const ResizeAxes& axes) {
    Shape order;
    size_t shrinking = 0;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
        if (!axes[axis].is_identity()) {
            order.insert(shrinking, static_cast<int64_t>(axis));
            shrinking += axes[axis].output_size < axes[axis].input_size ? 1 : 0;
        }
    }
    return order;
}

template <typename Integer, typename T>
void round_and_saturate(const T* values, Integer* __restrict integers, int64_t count) {
    constexpr auto kLowest = static_cast<T>(std::numeric_limits<Integer>::lowest());
    constexpr auto kHighest = static_cast<T>(std::numeric_limits<Integer>::max());
    // Adding this leaves no bits for a fraction, which rounds to even in a loop that vectorises.
    constexpr T kShift = 1.5 / std::numeric_limits<T>::epsilon();
    for (int64_t index = 0; index < count; ++index) {
        if constexpr (sizeof(Integer) < sizeof(T)) {
            const T rounded = (values[index] + kShift) - kShift;
            integers[index] = static_cast<Integer>(std::min(std::max(rounded, kLowest), kHighest));
        } else {
            integers[index] = convert_number<Integer>(std::clamp(std::nearbyint(values[index]), kLowest, kHighest));
        }
    }
}

template <typename T>
void store_as(ElementType type, const T* values, void* output, int64_t count) {
    visit_type(type, [&]<typename Element>(std::type_identity<Element>) {
        if constexpr (std::is_integral_v<Element>) {
            round_and_saturate(values, static_cast<Element*>(output), count);
        } else {
            converter(kElementTypeOf<T>, type)(values, 1, output, count);
        }
    });
}

}  // namespace

/// A thread's memory, and the tile whose table it holds.
template <typename T>
struct alignas(kAlignment) TiledInterpolation<T>::Workspace {
    std::array<T*, 2> buffers;
    WeightedOffset<T>* terms;
    int64_t first_output = -1;
    int64_t outputs = 0;
    int64_t first_input = 0;
    int64_t inputs = 0;
};

template <typename T>
TiledInterpolation<T>::TiledInterpolation(const Geometry& input, const ResizeAxes& axes, const ResizeMethod& method,
                                          int threads)
    : type_(input.type), method_(method) {
    Shape order = interpolation_order(axes);
    const auto tiled_axis = static_cast<size_t>(std::ranges::min(order));
    axis_ = axes[tiled_axis];
    taps_ = interpolation_taps(axis_, method);
    planes_ = element_count(input.shape.slice(0, tiled_axis));
    input_slab_ = element_count(input.shape.from(tiled_axis + 1));
    for (size_t axis = tiled_axis + 1; axis < axes.size(); ++axis) {
        output_slab_ *= axes[axis].output_size;
    }
    // The axes that shrink come first, so no slab in between is larger.
    choose_tiles(std::max(input_slab_, output_slab_), threads);
    threads_ = tasks_ > 1 ? threads : 1;
    if (tiled_axis_goes_first_) {
        const auto tiled_pass = std::ranges::min_element(order);
        std::rotate(order.begin(), tiled_pass, tiled_pass + 1);
    }
    add_passes(input.shape, axes, order, tiled_axis);
}

template <typename T>
int64_t TiledInterpolation<T>::inputs_under(int64_t outputs) const {
    const double reach =
        std::abs(axis_.step / axis_.divisor) * static_cast<double>(outputs - 1) + static_cast<double>(taps_ + 2);
    return static_cast<int64_t>(std::min(reach, static_cast<double>(axis_.input_size)));
}

/// Tiles overlap in their inputs, and passes that come before the tiled axis's do that part twice.
template <typename T>
int64_t TiledInterpolation<T>::outputs_worth_their_overlap() const {
    constexpr double kInputsPerTap = 3;
    const double outputs = kInputsPerTap * static_cast<double>(taps_) / std::abs(axis_.step / axis_.divisor);
    return static_cast<int64_t>(std::clamp(outputs, 1.0, static_cast<double>(axis_.output_size)));
}

template <typename T>
void TiledInterpolation<T>::choose_tiles(int64_t largest_slab, int threads) {
    const double slabs_per_output = std::max(std::abs(axis_.step / axis_.divisor), 1.0);
    const double bytes_per_output = slabs_per_output * static_cast<double>(largest_slab * sizeof(T)) +
                                    static_cast<double>(taps_ * sizeof(WeightedOffset<T>));
    const auto fitting = static_cast<int64_t>(std::max(kTileBytes / bytes_per_output, 1.0));

    // The order decides the rounding, so it must not depend on the threads.
    tiled_axis_goes_first_ = fitting < outputs_worth_their_overlap();
    const int64_t wanted_tasks = threads > 1 ? threads * kTilesPerThread : 1;
    const int64_t even_share = ceil_divide(axis_.output_size, ceil_divide(wanted_tasks, planes_));
    tile_outputs_ = std::min(std::max(even_share, outputs_worth_their_overlap()), fitting);

    int64_t slabs = std::max(inputs_under(tile_outputs_), tile_outputs_);
    if (tile_outputs_ == axis_.output_size && inputs_under(tile_outputs_) == axis_.input_size) {
        planes_per_task_ = std::clamp<int64_t>(fitting / axis_.output_size, 1, ceil_divide(planes_, wanted_tasks));
        slabs *= planes_per_task_;
    }
    tasks_ = ceil_divide(axis_.output_size, tile_outputs_) * ceil_divide(planes_, planes_per_task_);
    buffer_length_ = round_up<int64_t>(checked_multiply(slabs, largest_slab), kAlignment / sizeof(T));
}

template <typename T>
void TiledInterpolation<T>::add_passes(Shape shape, const ResizeAxes& axes, const Shape& order, size_t tiled_axis) {
    for (const auto index : order) {
        const ResizeAxis& axis = axes[index];
        const int64_t block = element_count(shape.from(index + 1));
        Pass pass{1, axis.input_size, axis.output_size, block, interpolation_taps(axis, method_)};
        if (std::cmp_equal(index, tiled_axis)) {
            tiled_block_ = block;
        } else {
            pass.rows_per_slab = element_count(shape.slice(tiled_axis + 1, index));
            resize_in_stretches(pass.terms, checked_multiply(axis.output_size, pass.taps));
            write_interpolation_terms<T>(axis, method_, {.first_output = 0, .first_input = 0, .stride = block},
                                         pass.terms);
        }
        passes_.push_back(std::move(pass));
        shape[index] = axis.output_size;
    }
}

template <typename T>
size_t TiledInterpolation<T>::scratch_size() const {
    const size_t terms = checked_multiply<size_t>(tile_outputs_ * taps_, sizeof(WeightedOffset<T>));
    const size_t buffers = checked_multiply<size_t>(buffer_length_, 2 * sizeof(T));
    return checked_multiply<size_t>(threads_, checked_add(sizeof(Workspace) + aligned_size(terms), buffers));
}

template <typename T>
void TiledInterpolation<T>::run(const void* input, void* output, std::byte* scratch, ThreadPool& pool) const {
    const size_t share = scratch_size() / threads_;
    const auto workspace_of = [&](int64_t thread) { return reinterpret_cast<Workspace*>(scratch + thread * share); };
    for (int64_t thread = 0; thread < threads_; ++thread) {
        T* const buffers = reinterpret_cast<T*>(workspace_of(thread) + 1);
        auto* const terms = reinterpret_cast<WeightedOffset<T>*>(buffers + 2 * buffer_length_);
        new (workspace_of(thread)) Workspace{{buffers, buffers + buffer_length_}, terms};
    }
    const auto size = static_cast<int64_t>(element_size(type_));
    const int64_t tasks_per_tile = ceil_divide(planes_, planes_per_task_);
    pool.parallel_for(tasks_, buffer_length_ * 2, [&](WorkRange range) {
        Workspace& workspace = *workspace_of(range.thread);
        for (int64_t task = range.begin; task < range.end; ++task) {
            move_to_tile(task / tasks_per_tile, workspace);
            const int64_t plane = task % tasks_per_tile * planes_per_task_;
            const int64_t read = (plane * axis_.input_size + workspace.first_input) * input_slab_;
            const int64_t written = (plane * axis_.output_size + workspace.first_output) * output_slab_;
            run_tile(static_cast<const std::byte*>(input) + read * size,
                     static_cast<std::byte*>(output) + written * size, std::min(planes_per_task_, planes_ - plane),
                     workspace, pool);
        }
    });
}

template <typename T>
void TiledInterpolation<T>::move_to_tile(int64_t tile, Workspace& workspace) const {
    if (workspace.first_output == tile * tile_outputs_) {
        return;
    }
    workspace.first_output = tile * tile_outputs_;
    workspace.outputs = std::min(tile_outputs_, axis_.output_size - workspace.first_output);
    workspace.inputs = inputs_under(workspace.outputs);

    // Positions rise or fall steadily, so one of the two ends reads the first input.
    const int64_t first_tap =
        std::min(first_interpolation_tap(axis_, taps_, workspace.first_output),
                 first_interpolation_tap(axis_, taps_, workspace.first_output + workspace.outputs - 1));
    workspace.first_input = std::clamp<int64_t>(first_tap, 0, axis_.input_size - workspace.inputs);
    write_interpolation_terms<T>(axis_, method_, {workspace.first_output, workspace.first_input, tiled_block_},
                                 std::span(workspace.terms, workspace.outputs * taps_));
}

template <typename T>
void TiledInterpolation<T>::run_tile(const std::byte* input, std::byte* output, int64_t planes, Workspace& workspace,
                                     ThreadPool& pool) const {
    const bool converts = type_ != kElementTypeOf<T>;
    const auto size = static_cast<int64_t>(element_size(type_));
    const T* source = reinterpret_cast<const T*>(input);
    int64_t slabs = planes * workspace.inputs;
    if (converts) {
        T* const widened = workspace.buffers[1];
        pool.parallel_for(slabs * input_slab_, 1, [&](WorkRange range) {
            converter(type_, kElementTypeOf<T>)(input + range.begin * size, 1, widened + range.begin,
                                                range.end - range.begin);
        });
        source = widened;
    }
    for (size_t index = 0; index < passes_.size(); ++index) {
        const Pass& pass = passes_[index];
        const bool writes_output = !converts && index + 1 == passes_.size();
        T* const destination = writes_output ? reinterpret_cast<T*>(output) : workspace.buffers[index % 2];
        if (pass.terms.empty()) {
            const RowBlending<T> blending{workspace.terms, taps_, workspace.inputs, workspace.outputs, pass.block};
            blending.run(planes, source, destination, pool);
            slabs = planes * workspace.outputs;
        } else {
            const RowBlending<T> blending{pass.terms.data(), pass.taps, pass.input_size, pass.output_size, pass.block};
            blending.run(slabs * pass.rows_per_slab, source, destination, pool);
        }
        source = destination;
    }
    pool.parallel_for(converts ? slabs * output_slab_ : 0, 1, [&](WorkRange range) {
        store_as(type_, source + range.begin, output + range.begin * size, range.end - range.begin);
    });
}

template class TiledInterpolation<float>;
template class TiledInterpolation<double>;

}  // namespace sardonyx::cpu
