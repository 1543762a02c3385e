#include "kernels/cpu/resample/point_sampling.h"

#include "core/memory/aligned_memory.h"
#include "core/memory/counted_vector.h"
#include "kernels/common/strided.h"

namespace sardonyx::cpu {
namespace {

/// Each thread has room for the terms of one point.
size_t term_bytes_per_thread(Interpolation interpolation, size_t axes) {
    size_t terms = 1;
    for (size_t axis = 0; axis < axes; ++axis) {
        terms *= taps_of(interpolation);
    }
    return aligned_size(terms * sizeof(WeightedOffset<double>));
}

/// The weighted pixels that make up one point, built up an axis at a time.
template <typename T, Interpolation kInterpolation>
class PointTerms {
public:
    PointTerms(std::byte* memory, T weight) : terms_(reinterpret_cast<WeightedOffset<T>*>(memory)) {
        terms_[0] = {0, weight};
    }

    void add_axis(T coordinate, int64_t size, int64_t stride, const SamplingMethod& method) {
        const AxisPoint<T> point(coordinate);
        std::array<WeightedOffset<T>, kTaps> taps{};
        int64_t kept = 0;
        for (int index = 0; index < kTaps; ++index) {
            const WeightedOffset<T> tap = point.tap(kInterpolation, index);
            const bool inside = tap.offset >= 0 && tap.offset < size;
            const int64_t pixel = inside ? tap.offset : pixel_beyond(tap.offset, size, method);
            taps[kept] = {pixel * stride, tap.weight};
            kept += pixel >= 0 ? 1 : 0;
        }
        for (int64_t outer = count_; outer-- > 0;) {
            const WeightedOffset<T> base = terms_[outer];
            for (int64_t tap = 0; tap < kTaps && tap < kept; ++tap) {
                terms_[outer * kept + tap] = {base.offset + taps[tap].offset, base.weight * taps[tap].weight};
            }
        }
        count_ *= kept;
    }

    [[nodiscard]] std::span<const WeightedOffset<T>> terms() const { return {terms_, static_cast<size_t>(count_)}; }

private:
    static constexpr int64_t kTaps = taps_of(kInterpolation);

    WeightedOffset<T>* terms_;
    int64_t count_ = 1;
};

/// Writes all channels of one point. A fixed number of terms stays in registers.
template <typename T, size_t kCount>
void blend_channels(std::span<const WeightedOffset<T>, kCount> terms, const GridSampling& sampling, const T* input,
                    T* output) {
    const int64_t channels = sampling.images.shape[1];
    const int64_t input_stride = sampling.images.strides[1];
    const int64_t output_stride = sampling.output.strides[1];
    if (channels > 1 && input_stride == 1 && output_stride == 1) {
        blend<T>(terms, input, output, channels);
        return;
    }
    for (int64_t channel = 0; channel < channels; ++channel) {
        T sum = 0;
        for (const WeightedOffset<T>& term : terms) {
            sum += term.weight * input[channel * input_stride + term.offset];
        }
        output[channel * output_stride] = sum;
    }
}

/// A grid lists the innermost coordinate of a point first, and runs from -1 to 1 across the image.
template <typename T>
T pixel_coordinate(const GridSampling& sampling, const T* point, size_t axis) {
    const T shifted = point[sampling.images.rank() - 1 - axis] + 1;
    const auto size = static_cast<T>(sampling.images.shape[axis]);
    return sampling.method.align_corners ? shifted / 2 * (size - 1) : (shifted * size - 1) / 2;
}

/// The common case, which needs no thought for the surroundings. Returns false for a point near or beyond an edge.
template <typename T>
bool sample_bilinear_interior(const GridSampling& sampling, const T* point, const T* input, T* output) {
    const Geometry& images = sampling.images;
    const T y = pixel_coordinate(sampling, point, 2);
    const T x = pixel_coordinate(sampling, point, 3);
    if (!(y >= 0 && x >= 0 && y < static_cast<T>(images.shape[2] - 1) && x < static_cast<T>(images.shape[3] - 1))) {
        return false;
    }
    const auto row = static_cast<int64_t>(y);
    const auto column = static_cast<int64_t>(x);
    const T down = y - static_cast<T>(row);
    const T across = x - static_cast<T>(column);
    const std::array<WeightedOffset<T>, 4> corners{{{0, (1 - down) * (1 - across)},
                                                    {images.strides[3], (1 - down) * across},
                                                    {images.strides[2], down * (1 - across)},
                                                    {images.strides[2] + images.strides[3], down * across}}};
    blend_channels(std::span(corners), sampling, input + row * images.strides[2] + column * images.strides[3], output);
    return true;
}

template <typename T, Interpolation kInterpolation>
void sample_grid_points(const GridSampling& sampling, const T* input, const T* grid, T* output, std::byte* memory,
                        WorkRange range) {
    const Geometry& images = sampling.images;
    const bool is_bilinear = kInterpolation == Interpolation::kLinear && images.rank() == 4;
    const int64_t points = element_count(sampling.output.shape.from(2));
    int64_t image = range.begin / points;
    int64_t within = range.begin % points;
    for (int64_t index = range.begin; index < range.end; ++index) {
        const T* point = grid + index * (images.rank() - 2);
        const T* from = input + image * images.strides[0];
        T* to = output + image * sampling.output.strides[0] + within * sampling.output.strides.back();
        if (!is_bilinear || !sample_bilinear_interior(sampling, point, from, to)) {
            PointTerms<T, kInterpolation> terms(memory, 1);
            for (size_t axis = 2; axis < images.rank(); ++axis) {
                terms.add_axis(pixel_coordinate(sampling, point, axis), images.shape[axis], images.strides[axis],
                               sampling.method);
            }
            blend_channels(terms.terms(), sampling, from, to);
        }
        if (++within == points) {
            within = 0;
            ++image;
        }
    }
}

template <typename T>
void sample_grid(const GridSampling& sampling, const void* input, const void* grid, void* output, std::byte* scratch,
                 ThreadPool& pool) {
    constexpr std::array kSamplers{sample_grid_points<T, Interpolation::kNearest>,
                                   sample_grid_points<T, Interpolation::kLinear>,
                                   sample_grid_points<T, Interpolation::kCubic>};
    const auto sample = kSamplers[static_cast<size_t>(sampling.method.interpolation)];
    const int64_t channels = sampling.images.shape[1];
    pool.parallel_for(sampling.output.element_count() / channels, 40 + 2 * channels, [&](WorkRange range) {
        sample(sampling, static_cast<const T*>(input), static_cast<const T*>(grid), static_cast<T*>(output),
               scratch + sampling.scratch_size(range.thread), range);
    });
}

template <typename T>
void sample_deformed(const DeformedSampling& sampling, const T* input, const T* offsets, const T* mask, T* output,
                     std::byte* scratch, ThreadPool& pool) {
    const Geometry& images = sampling.images;
    const int64_t axes = std::ssize(sampling.window);
    const int64_t channels = images.shape[1] / sampling.offset_groups;
    Geometry places{.shape = {images.shape[0]}};
    Geometry kernel;
    for (const WindowAxis& axis : sampling.window) {
        places.shape.push_back(axis.output_size);
        kernel.shape.push_back(axis.taps);
    }
    places.strides.resize(places.rank());
    kernel.strides.resize(kernel.rank());
    const int64_t windows = element_count(places.shape.from(1));
    const int64_t taps = kernel.element_count();

    const auto gather_tap = [&](int64_t window, const Cursor& place, int64_t index, const Cursor& tap,
                                std::byte* memory) {
        for (int64_t group = 0; group < sampling.offset_groups; ++group) {
            const int64_t plane = (place.index(0) * sampling.offset_groups + group) * taps + index;
            const int64_t within = window - place.index(0) * windows;
            PointTerms<T, Interpolation::kLinear> terms(memory, mask != nullptr ? mask[plane * windows + within] : 1);
            for (int64_t axis = 0; axis < axes; ++axis) {
                const int64_t regular = sampling.window[axis].position(place.index(axis + 1), tap.index(axis));
                terms.add_axis(static_cast<T>(regular) + offsets[(plane * axes + axis) * windows + within],
                               images.shape[axis + 2], images.strides[axis + 2], {});
            }
            blend(terms.terms(), input + place.index(0) * images.strides[0] + group * channels,
                  output + (window * taps + index) * images.shape[1] + group * channels, channels);
        }
    };
    pool.parallel_for(places.element_count(), taps * (40 + images.shape[1]), [&](WorkRange range) {
        std::byte* const memory = scratch + sampling.scratch_size(range.thread);
        for (Cursor place(places, range.begin); range.begin < range.end; ++range.begin, place.advance()) {
            Cursor tap(kernel, 0);
            for (int64_t index = 0; index < taps; ++index, tap.advance()) {
                gather_tap(range.begin, place, index, tap, memory);
            }
        }
    });
}

template <typename T>
void fill_affine_grid(const Geometry& grid, bool align_corners, const T* matrices, T* output, ThreadPool& pool) {
    const int64_t axes = grid.shape.back();
    const int64_t width = grid.shape[axes];
    const Geometry lines = grid.axes(0, axes);
    CountedVector<T> across(width);
    for (int64_t column = 0; column < width; ++column) {
        across[column] = grid_coordinate<T>(column, width, align_corners);
    }
    pool.parallel_for(lines.element_count(), (width + 10) * axes, [&](WorkRange range) {
        for (Cursor line(lines, range.begin); range.begin < range.end; ++range.begin, line.advance()) {
            for (int64_t axis = 0; axis < axes; ++axis) {
                const T* row = matrices + (line.index(0) * axes + axis) * (axes + 1);
                T start = row[axes];
                for (int64_t other = 1; other < axes; ++other) {
                    start += row[other] *
                             grid_coordinate<T>(line.index(axes - other), grid.shape[axes - other], align_corners);
                }
                const T slope = row[0];
                for (int64_t column = 0; column < width; ++column) {
                    output[line.offset() + column * axes + axis] = start + slope * across[column];
                }
            }
        }
    });
}

}  // namespace

size_t GridSampling::scratch_size(int threads) const {
    return threads * term_bytes_per_thread(method.interpolation, images.rank() - 2);
}

void GridSampling::run(const void* input, const void* grid, void* result, std::byte* scratch, ThreadPool& pool) const {
    const auto sample = images.type == ElementType::kFloat64 ? sample_grid<double> : sample_grid<float>;
    sample(*this, input, grid, result, scratch, pool);
}

size_t DeformedSampling::scratch_size(int threads) const {
    return threads * term_bytes_per_thread(Interpolation::kLinear, window.size());
}

void DeformedSampling::run(const void* input, const void* offsets, const void* mask, void* result, std::byte* scratch,
                           ThreadPool& pool) const {
    const auto sample = [&]<typename T>(T* output) {
        sample_deformed(*this, static_cast<const T*>(input), static_cast<const T*>(offsets),
                        static_cast<const T*>(mask), output, scratch, pool);
    };
    images.type == ElementType::kFloat64 ? sample(static_cast<double*>(result)) : sample(static_cast<float*>(result));
}

void make_affine_grid(const Geometry& grid, bool align_corners, const void* matrices, void* result, ThreadPool& pool) {
    const auto fill = [&]<typename T>(T* output) {
        fill_affine_grid(grid, align_corners, static_cast<const T*>(matrices), output, pool);
    };
    grid.type == ElementType::kFloat64 ? fill(static_cast<double*>(result)) : fill(static_cast<float*>(result));
}

}  // namespace sardonyx::cpu
