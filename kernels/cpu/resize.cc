#include "kernels/cpu/resize.h"

#include <algorithm>
#include <cstring>

#include "core/aligned_memory.h"
#include "core/element_traits.h"
#include "core/fail.h"
#include "kernels/cpu/strided.h"

namespace sardonyx::cpu {
namespace {

/// Calls `visit(row, first, last)` for each row that a range of positions touches.
template <typename Visitor>
void for_each_row_part(WorkRange positions, int64_t row_length, const Visitor& visit) {
    for (int64_t row = positions.begin / row_length; row * row_length < positions.end; ++row) {
        const int64_t start = row * row_length;
        visit(row, std::max<int64_t>(positions.begin - start, 0), std::min(positions.end - start, row_length));
    }
}

/// Picks the nearest neighbours along all axes at once. A row runs along the innermost axis that changes, and each of
/// its positions is a block of the axes within.
class NearestPass {
public:
    NearestPass(const Geometry& input, const ResizeAxes& axes, NearestRounding rounding)
        : block_size_(static_cast<int64_t>(element_size(input.type))) {
        const int64_t element = block_size_;
        size_t rank = axes.size();
        for (; axes[rank - 1].is_identity(); --rank) {
            block_size_ *= axes[rank - 1].input_size;
        }
        for (size_t axis = 0; axis + 1 < rank; ++axis) {
            outer_offsets_.push_back(nearest_offsets(axes[axis], rounding, input.strides[axis] * element));
            rows_.shape.push_back(axes[axis].output_size);
            rows_.strides.push_back(0);
        }
        offsets_ = nearest_offsets(axes[rank - 1], rounding, block_size_);
        doubles_ = offsets_.size() % 2 == 0;
        for (int64_t index = 0; index < std::ssize(offsets_) && doubles_; ++index) {
            doubles_ = offsets_[index] == index / 2 * block_size_;
        }
    }

    void operator()(const void* source, void* destination, ThreadPool& pool) const {
        const int64_t length = std::ssize(offsets_);
        const int64_t row_size = length * block_size_;
        pool.parallel_for(rows_.element_count(), row_size / 8 + 10, [&](WorkRange range) {
            const std::byte* previous = nullptr;
            for (Cursor row(rows_, range.begin); range.begin < range.end; ++range.begin, row.advance()) {
                const auto* from = static_cast<const std::byte*>(source);
                for (size_t axis = 0; axis < outer_offsets_.size(); ++axis) {
                    from += outer_offsets_[axis][row.index(axis)];
                }
                std::byte* to = static_cast<std::byte*>(destination) + range.begin * row_size;
                if (from == previous) {
                    std::memcpy(to, to - row_size, row_size);
                } else {
                    pick_row(from, to);
                }
                previous = from;
            }
        });
    }

private:
    template <typename Word>
    void pick_words(const std::byte* from, std::byte* __restrict to) const {
        const int64_t* const offsets = offsets_.data();
        const size_t length = offsets_.size();
        if (!doubles_) {
            for (size_t index = 0; index < length; ++index) {
                std::memcpy(to + index * sizeof(Word), from + offsets[index], sizeof(Word));
            }
            return;
        }
        for (size_t index = 0; index < length / 2; ++index) {
            Word word;
            std::memcpy(&word, from + index * sizeof(Word), sizeof(Word));
            std::memcpy(to + 2 * index * sizeof(Word), &word, sizeof(Word));
            std::memcpy(to + (2 * index + 1) * sizeof(Word), &word, sizeof(Word));
        }
    }

    void pick_row(const std::byte* from, std::byte* to) const {
        switch (block_size_) {
            case 1:
                return pick_words<std::uint8_t>(from, to);
            case 2:
                return pick_words<std::uint16_t>(from, to);
            case 4:
                return pick_words<std::uint32_t>(from, to);
            case 8:
                return pick_words<std::uint64_t>(from, to);
            default:
                for (const int64_t offset : offsets_) {
                    to = std::copy_n(from + offset, block_size_, to);
                }
        }
    }

    // Sizes and offsets are in bytes.
    int64_t block_size_;
    Geometry rows_;
    std::vector<std::vector<int64_t>> outer_offsets_;
    std::vector<int64_t> offsets_;
    bool doubles_;  // Whether a row takes each block twice, which needs no table and so vectorises.
};

/// Interpolates along one axis of a row-major tensor.
template <typename T>
class InterpolationPass {
public:
    InterpolationPass(const Geometry& input, size_t index, const ResizeAxis& axis, const ResizeMethod& method)
        : axis_(axis),
          rows_(element_count(input.shape.slice(0, index))),
          block_(element_count(input.shape.from(index + 1))),
          terms_(interpolation_terms<T>(axis, method, block_)),
          taps_(std::ssize(terms_) / axis.output_size) {}

    void operator()(const void* source, void* destination, ThreadPool& pool) const {
        const int64_t cost = taps_ * (block_ / 4 + 1);
        pool.parallel_for(rows_ * axis_.output_size, cost, [&](WorkRange range) {
            for_each_row_part(range, axis_.output_size, [&](int64_t row, int64_t first, int64_t last) {
                interpolate(static_cast<const T*>(source) + row * axis_.input_size * block_,
                            static_cast<T*>(destination) + row * axis_.output_size * block_, first, last);
            });
        });
    }

private:
    void interpolate(const T* from, T* to, int64_t first, int64_t last) const {
        if (block_ > 1) {
            for (int64_t output = first; output < last; ++output) {
                blend<T>(std::span(terms_).subspan(output * taps_, taps_), from, to + output * block_, block_);
            }
        } else if (taps_ == 2) {
            interpolate_elements(std::integral_constant<int64_t, 2>(), from, to, first, last);
        } else if (taps_ == 4) {
            interpolate_elements(std::integral_constant<int64_t, 4>(), from, to, first, last);
        } else {
            interpolate_elements(taps_, from, to, first, last);
        }
    }

    template <typename Count>
    void interpolate_elements(Count taps, const T* from, T* __restrict to, int64_t first, int64_t last) const {
        const WeightedOffset<T>* term = terms_.data() + first * taps;
        for (int64_t output = first; output < last; ++output) {
            T sum = 0;
            for (int64_t tap = 0; tap < taps; ++tap, ++term) {
                sum += term->weight * from[term->offset];
            }
            to[output] = sum;
        }
    }

    ResizeAxis axis_;
    int64_t rows_;
    int64_t block_;
    std::vector<WeightedOffset<T>> terms_;
    int64_t taps_;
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

}  // namespace

Resize::Resize(const Geometry& input, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method,
               bool extrapolates) {
    const Layout layout = output.nearest_layout();
    ResizeAxes ordered;
    for (size_t position = 0; position < axes.size(); ++position) {
        ordered.push_back(axes[layout.axis_at(position)]);
    }
    const Geometry source = input.in_order_of(layout);
    const Geometry dense = Geometry::dense(source.type, source.shape);
    const bool changes = !std::ranges::all_of(axes, &ResizeAxis::is_identity);
    if (!source.is_dense() || !changes) {
        add_pass(std::bind_front(&StridedCopy::run, StridedCopy(source, dense)), dense);
    }
    if (method.interpolation != Interpolation::kNearest) {
        add_interpolation(dense, ordered, method);
    } else if (changes) {
        add_pass(NearestPass(dense, ordered, method.rounding), output);
    }
    if (extrapolates) {
        add_margins(output, axes);
    }
}

void Resize::add_pass(Pass pass, const Geometry& result) {
    if (!passes_.empty()) {
        size_t& size = buffer_sizes_[(passes_.size() - 1) % 2];
        size = std::max(size, aligned_size(last_result_size_));
    }
    passes_.push_back(std::move(pass));
    last_result_size_ = result.byte_size();
}

void Resize::add_interpolation(Geometry tensor, const ResizeAxes& axes, const ResizeMethod& method) {
    require(tensor.type == ElementType::kFloat32 || tensor.type == ElementType::kFloat64,
            "elements of type {} cannot be interpolated", type_name(tensor.type));
    for (const int64_t axis : interpolation_order(axes)) {
        Pass pass = tensor.type == ElementType::kFloat32
                        ? Pass(InterpolationPass<float>(tensor, axis, axes[axis], method))
                        : Pass(InterpolationPass<double>(tensor, axis, axes[axis], method));
        tensor.shape[axis] = axes[axis].output_size;
        add_pass(std::move(pass), tensor);
    }
}

void Resize::add_margins(const Geometry& output, const ResizeAxes& axes) {
    for (size_t index = 0; index < axes.size(); ++index) {
        const ResizeAxis& axis = axes[index];
        const auto is_outside = [&](int64_t at) {
            // Without the slack, rounding could put a region's corner just beyond the input's.
            constexpr double kSlack = 1e-9;
            return axis.position(at) < -kSlack || axis.position(at) > static_cast<double>(axis.input_size - 1) + kSlack;
        };
        // Positions rise or fall steadily, so those outside are at the two ends.
        int64_t first = 0;
        int64_t last = axis.output_size;
        while (first < last && is_outside(first)) {
            ++first;
        }
        while (first < last && is_outside(last - 1)) {
            --last;
        }
        for (const auto& [start, count] : {std::pair(int64_t{0}, first), std::pair(last, axis.output_size - last)}) {
            Geometry part = output;
            part.shape[index] = count;
            margins_.push_back({start * output.strides[index] * static_cast<int64_t>(element_size(output.type)),
                                StridedCopy(Geometry{.type = output.type}.broadcast_to(part.shape), part)});
        }
    }
}

void Resize::run(const void* input, const void* outside_value, void* output, std::byte* scratch,
                 ThreadPool& pool) const {
    const void* source = input;
    for (size_t index = 0; index < passes_.size(); ++index) {
        void* destination = index + 1 == passes_.size() ? output : scratch + index % 2 * buffer_sizes_[0];
        passes_[index](source, destination, pool);
        source = destination;
    }
    for (const Margin& margin : margins_) {
        margin.fill.run(outside_value, static_cast<std::byte*>(output) + margin.byte_offset, pool);
    }
}

}  // namespace sardonyx::cpu
