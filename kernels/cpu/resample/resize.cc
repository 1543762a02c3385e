#include "kernels/cpu/resample/resize.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "core/memory/aligned_memory.h"
#include "core/tensor/element_traits.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/resample/interpolation.h"

namespace sardonyx::cpu {
namespace {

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

    void operator()(const void* source, void* destination, std::byte* /*scratch*/, ThreadPool& pool) const {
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
    std::vector<CountedVector<int64_t>> outer_offsets_;
    CountedVector<int64_t> offsets_;
    bool doubles_;  // Whether a row takes each block twice, which needs no table and so vectorises.
};

}  // namespace

Resize::Resize(const Geometry& input, const Geometry& output, const ResizeAxes& axes, const ResizeMethod& method,
               bool extrapolates, int threads) {
    const Layout layout = output.nearest_layout();
    ResizeAxes ordered;
    for (size_t position = 0; position < axes.size(); ++position) {
        ordered.push_back(axes[layout.axis_at(position)]);
    }
    const Geometry source = input.in_order_of(layout);
    const Geometry dense = Geometry::dense(source.type, source.shape);
    const bool changes = !std::ranges::all_of(axes, &ResizeAxis::is_identity);
    if (!source.is_dense() || !changes) {
        copy_.emplace(source, dense);
        copy_size_ = changes ? aligned_size(dense.byte_size()) : 0;
    }
    if (changes && method.interpolation == Interpolation::kNearest) {
        resample_ = NearestPass(dense, ordered, method.rounding);
    } else if (changes && (input.type == ElementType::kFloat32 || bit_width(input.type) <= 16)) {
        interpolate_in<float>(dense, ordered, method, threads);
    } else if (changes) {
        interpolate_in<double>(dense, ordered, method, threads);
    }
    if (extrapolates) {
        add_margins(output, axes);
    }
}

template <typename T>
void Resize::interpolate_in(const Geometry& input, const ResizeAxes& axes, const ResizeMethod& method, int threads) {
    require(is_computable(input.type), "elements of type {} cannot be interpolated", type_name(input.type));
    TiledInterpolation<T> interpolation(input, axes, method, threads);
    resampling_scratch_size_ = interpolation.scratch_size();
    resample_ = std::bind_front(&TiledInterpolation<T>::run, std::move(interpolation));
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
    if (copy_) {
        copy_->run(input, resample_ ? scratch : output, pool);
    }
    if (resample_) {
        resample_(copy_ ? scratch : input, output, scratch + copy_size_, pool);
    }
    for (const Margin& margin : margins_) {
        margin.fill.run(outside_value, static_cast<std::byte*>(output) + margin.byte_offset, pool);
    }
}

}  // namespace sardonyx::cpu
