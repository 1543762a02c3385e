#include "kernels/cpu/resample/interpolation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "core/checked_arithmetic.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/type_dispatch.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/elementwise/element_reader.h"

namespace sardonyx::cpu {
namespace {

/// With its input and its output, a tile of this size stays in the second-level cache.
constexpr double kUsualTileBytes = 256 << 10;
constexpr double kLeastTileBytes = 32 << 10;
constexpr int64_t kTilesPerThread = 8;

/// Tiles overlap in their inputs, and the passes that come first do that part twice. This keeps it small.
constexpr double kLeastInputsPerTap = 8;

double inputs_per_output(const ResizeAxis& axis) {
    return std::abs(axis.step / axis.divisor);
}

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

/// Shares a tile's runs among the threads. One at an edge may be a single column, whose elements then come one by one.
void for_each_contiguous_run(const Geometry& tile, ThreadPool& pool,
                             FunctionRef<void(int64_t, int64_t, int64_t)> visit) {
    const Geometry rows = coalesced(tile);
    const int64_t stride = rows.strides.back();
    pool.parallel_for(rows.element_count(), 1, [&](WorkRange range) {
        for_each_run(rows, range.begin, range.end - range.begin, [&](int64_t offset, int64_t done, int64_t count) {
            const int64_t length = stride == 1 ? count : 1;
            for (int64_t index = 0; index < count; index += length) {
                visit(offset + index * stride, range.begin + done + index, length);
            }
        });
    });
}

}  // namespace

/// A thread's memory, and what the table of each axis in it was made for.
template <typename T>
struct alignas(kAlignment) TiledInterpolation<T>::Workspace {
    std::array<T*, 2> buffers;
    WeightedOffset<T>* terms;
    std::array<std::optional<TablePlacement>, kMaxRank> tables{};
};

template <typename T>
int64_t TiledInterpolation<T>::Axis::inputs_under(int64_t outputs) const {
    if (taps == 0 || outputs == resize.output_size) {
        return taps == 0 ? outputs : resize.input_size;
    }
    const double reach = inputs_per_output(resize) * static_cast<double>(outputs - 1) + static_cast<double>(taps + 2);
    return static_cast<int64_t>(std::min(reach, static_cast<double>(resize.input_size)));
}

template <typename T>
int64_t TiledInterpolation<T>::Axis::first_input(int64_t first_output, int64_t outputs) const {
    if (taps == 0) {
        return first_output;
    }
    // Positions rise or fall steadily, so one of the two ends reads it.
    const int64_t first_tap = std::min(first_interpolation_tap(resize, taps, first_output),
                                       first_interpolation_tap(resize, taps, first_output + outputs - 1));
    return std::clamp<int64_t>(first_tap, 0, resize.input_size - inputs_under(outputs));
}

template <typename T>
TiledInterpolation<T>::TiledInterpolation(const Geometry& input, const ResizeAxes& axes, const ResizeMethod& method,
                                          int threads)
    : method_(method) {
    ResizeAxes merged;
    for (const ResizeAxis& axis : axes) {
        if (axis.is_identity() && !merged.empty() && merged.back().is_identity()) {
            const int64_t size = merged.back().input_size * axis.input_size;
            merged.back() = {size, size};
        } else {
            merged.push_back(axis);
        }
    }
    for (const ResizeAxis& axis : merged) {
        const int64_t taps = axis.is_identity() ? 0 : interpolation_taps(axis, method);
        // Going through the axes that do not change first lets a thread keep its tables.
        tile_order_.insert(taps == 0 ? 0 : tile_order_.size(), std::ssize(axes_));
        axes_.push_back({axis, taps, axis.output_size});
        input_.shape.push_back(axis.input_size);
        output_.shape.push_back(axis.output_size);
    }
    input_ = Geometry::dense(input.type, input_.shape);
    output_ = Geometry::dense(input.type, output_.shape);
    pass_order_ = interpolation_order(merged);
    cut_tiles(threads);
    make_room();
    // A few tiles are taken in turn, and the threads share each of their passes.
    workspaces_ = tiles_ >= 2 * int64_t{threads} ? threads : 1;
}

/// The axes that shrink come first, so no pass gives more elements than the tile's inputs or its outputs.
template <typename T>
double TiledInterpolation<T>::tile_bytes() const {
    double inputs = 1;
    double outputs = 1;
    double terms = 0;
    for (const Axis& axis : axes_) {
        inputs *= static_cast<double>(axis.inputs_under(axis.tile));
        outputs *= static_cast<double>(axis.tile);
        terms += static_cast<double>(axis.tile) * static_cast<double>(axis.taps);
    }
    return std::max(inputs, outputs) * sizeof(T) + terms * sizeof(WeightedOffset<T>);
}

template <typename T>
void TiledInterpolation<T>::cut_tiles(int threads) {
    const double share = threads > 1 ? tile_bytes() / static_cast<double>(threads * kTilesPerThread) : kUsualTileBytes;
    double wanted = std::clamp(share, kLeastTileBytes, kUsualTileBytes);
    for (Axis& axis : axes_) {
        const double worth_overlap =
            kLeastInputsPerTap * static_cast<double>(axis.taps) / inputs_per_output(axis.resize);
        const auto size = static_cast<double>(axis.tile);
        const double fitting = size * wanted / tile_bytes();
        const auto longest = static_cast<int64_t>(std::min(std::max({fitting, worth_overlap, 1.0}), size));
        axis.tile = ceil_divide(axis.tile, ceil_divide(axis.tile, longest));
        if ((axis.taps > 0 || axis.tile > 1) && !converts()) {
            break;  // Cutting further would leave gaps in a tile, and only one that is converted is copied anyway.
        }
        wanted = axis.taps > 0 ? std::max(wanted, 2 * kUsualTileBytes) : wanted;
    }
    for (const Axis& axis : axes_) {
        tiles_ *= ceil_divide(axis.resize.output_size, axis.tile);
    }
}

/// Each stage writes the two buffers in turn, unless it writes the output.
template <typename T>
void TiledInterpolation<T>::make_room() {
    Shape shape;
    for (Axis& axis : axes_) {
        shape.push_back(axis.inputs_under(axis.tile));
        axis.first_term = terms_;
        terms_ = checked_add(terms_, checked_multiply(axis.tile, axis.taps));
    }
    const auto hold = [&](size_t stage) {
        int64_t& length = buffer_lengths_[stage % 2];
        length = std::max(length, round_up<int64_t>(element_count(shape), kAlignment / sizeof(T)));
    };
    if (converts()) {
        hold(1);
    }
    for (size_t stage = 0; stage + (converts() ? 0 : 1) < pass_order_.size(); ++stage) {
        shape[pass_order_[stage]] = axes_[pass_order_[stage]].tile;
        hold(stage);
    }
}

template <typename T>
size_t TiledInterpolation<T>::scratch_size() const {
    const size_t terms = aligned_size(checked_multiply<size_t>(terms_, sizeof(WeightedOffset<T>)));
    const size_t buffers = checked_multiply<size_t>(buffer_lengths_[0] + buffer_lengths_[1], sizeof(T));
    return checked_multiply<size_t>(workspaces_, checked_add(sizeof(Workspace) + terms, buffers));
}

template <typename T>
void TiledInterpolation<T>::run(const void* input, void* output, std::byte* scratch, ThreadPool& pool) const {
    const size_t share = scratch_size() / workspaces_;
    const auto workspace_of = [&](int64_t thread) { return reinterpret_cast<Workspace*>(scratch + thread * share); };
    for (int64_t thread = 0; thread < workspaces_; ++thread) {
        T* const first = reinterpret_cast<T*>(workspace_of(thread) + 1);
        T* const second = first + buffer_lengths_[0];
        new (workspace_of(thread))
            Workspace{{first, second}, reinterpret_cast<WeightedOffset<T>*>(second + buffer_lengths_[1])};
    }
    const auto run_tiles = [&](WorkRange range) {
        for (int64_t tile = range.begin; tile < range.end; ++tile) {
            run_tile(tile, static_cast<const std::byte*>(input), static_cast<std::byte*>(output),
                     *workspace_of(range.thread), pool);
        }
    };
    if (workspaces_ > 1) {
        pool.parallel_for(tiles_, static_cast<int64_t>(tile_bytes() / 2), run_tiles);
    } else {
        run_tiles({.begin = 0, .end = tiles_, .thread = 0});
    }
}

template <typename T>
void TiledInterpolation<T>::run_tile(int64_t tile, const std::byte* input, std::byte* output, Workspace& workspace,
                                     ThreadPool& pool) const {
    const ElementType type = input_.type;
    const auto size = static_cast<int64_t>(element_size(type));
    Geometry inputs = input_;
    Geometry outputs = output_;
    std::array<TablePlacement, kMaxRank> places;
    for (const int64_t index : tile_order_) {
        const Axis& axis = axes_[index];
        const int64_t count = ceil_divide(axis.resize.output_size, axis.tile);
        const int64_t first = tile % count * axis.tile;
        tile /= count;
        outputs.shape[index] = std::min(axis.tile, axis.resize.output_size - first);
        inputs.shape[index] = axis.inputs_under(outputs.shape[index]);
        places[index] = {.first_output = first, .first_input = axis.first_input(first, outputs.shape[index])};
        input += places[index].first_input * inputs.strides[index] * size;
        output += first * outputs.strides[index] * size;
    }

    const T* source = converts() ? workspace.buffers[1] : reinterpret_cast<const T*>(input);
    if (converts()) {
        const Converter widen = converter(type, kElementTypeOf<T>);
        for_each_contiguous_run(inputs, pool, [&](int64_t offset, int64_t done, int64_t count) {
            widen(input + offset * size, 1, workspace.buffers[1] + done, count);
        });
    }
    Shape shape = inputs.shape;
    for (size_t stage = 0; stage < pass_order_.size(); ++stage) {
        const auto index = static_cast<size_t>(pass_order_[stage]);
        const Axis& axis = axes_[index];
        const std::span terms(workspace.terms + axis.first_term, outputs.shape[index] * axis.taps);
        places[index].stride = element_count(shape.from(index + 1));
        if (std::exchange(workspace.tables[index], places[index]) != places[index]) {
            write_interpolation_terms<T>(axis.resize, method_, places[index], terms);
        }
        const bool writes_output = !converts() && stage + 1 == pass_order_.size();
        T* const destination = writes_output ? reinterpret_cast<T*>(output) : workspace.buffers[stage % 2];
        const RowBlending<T> blending{terms.data(), axis.taps, shape[index], outputs.shape[index],
                                      places[index].stride};
        blending.run(element_count(shape.slice(0, index)), source, destination, pool);
        shape[index] = outputs.shape[index];
        source = destination;
    }
    if (converts()) {
        for_each_contiguous_run(outputs, pool, [&](int64_t offset, int64_t done, int64_t count) {
            store_as(type, source + done, output + offset * size, count);
        });
    }
}

template class TiledInterpolation<float>;
template class TiledInterpolation<double>;

}  // namespace sardonyx::cpu
