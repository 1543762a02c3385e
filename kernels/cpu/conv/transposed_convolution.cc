#include "kernels/cpu/conv/transposed_convolution.h"

#include <algorithm>

#include "core/checked_arithmetic.h"
#include "core/tensor/element_traits.h"
#include "kernels/cpu/conv/depthwise.h"
#include "kernels/cpu/gemm/packing.h"

namespace sardonyx::cpu {
namespace {

bool has_channel_per_group(const Geometry& weights, int64_t groups) {
    return groups > 1 && weights.shape[0] == groups && weights.shape[1] == 1;
}

template <typename T>
void start_with_bias(const T* bias, int64_t filters, T* output, int64_t pixels) {
    const int64_t count = pixels * filters;
    if (bias == nullptr) {
        std::fill_n(output, count, T{0});
        return;
    }
    std::copy_n(bias, filters, output);
    for (int64_t filled = filters; filled < count; filled *= 2) {
        std::copy_n(output, std::min(filled, count - filled), output + filled);
    }
}

}  // namespace

TransposedConvolution::TransposedConvolution(const ConvolutionShape& shape, int threads)
    : groups_(shape.groups),
      filters_(shape.filters),
      group_channels_(shape.input.shape[1] / shape.groups),
      walk_(shape.input.shape[0], shape.window, shape.filters),
      group_columns_(checked_multiply(walk_.taps(), filters_) / groups_) {
    if (groups_ > 1 && group_channels_ == 1 && filters_ == groups_) {
        return;
    }
    const int64_t rows = checked_multiply(shape.input.shape[0], walk_.windows_per_image());
    scratch_size_ = storage_size(ElementType::kFloat32, checked_multiply(rows, groups_ * group_columns_));
    product_.emplace(Gemm::Dimensions{.rows = {.shape = {rows}, .strides = {shape.input.shape[1]}},
                                      .runs = {{0, group_channels_}},
                                      .columns = group_columns_,
                                      .output_stride = groups_ * group_columns_,
                                      .count = groups_},
                     threads);
}

int64_t TransposedConvolution::packed_size(const Geometry& weights, int64_t groups) {
    if (has_channel_per_group(weights, groups)) {
        return DepthwiseConvolution::packed_size(weights, groups);
    }
    return cpu::packed_size(weights.shape[0], element_count(weights.shape.from(1)));
}

void TransposedConvolution::pack(const Geometry& weights, int64_t groups, const void* elements, float* packed,
                                 ThreadPool& pool) {
    if (has_channel_per_group(weights, groups)) {
        DepthwiseConvolution::pack(weights, groups, elements, packed, pool);
        return;
    }
    if (weights.element_count() == 0) {
        return;
    }
    // A group's columns run through the filters of each tap in turn, which no single stride into the weights does.
    const int64_t depth = weights.shape[0] / groups;
    const int64_t filters = weights.shape[1];
    const int64_t taps = element_count(weights.shape.from(2));
    const int64_t columns = taps * filters;
    const int64_t panel_width = vector_kernels().panel_width;
    const int64_t panels = ceil_divide(columns, panel_width);
    pool.parallel_for(groups * panels, depth * panel_width * 2, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const int64_t group = index / panels;
            const int64_t first = index % panels * panel_width;
            const int64_t last = std::min(first + panel_width, columns);
            const int64_t width = cpu::packed_size(1, last - first);
            float* const panel = packed + group * cpu::packed_size(depth, columns) + first * depth;
            std::fill_n(panel, depth * width, 0.0F);
            for (int64_t column = first; column < last;) {
                const int64_t filter = column % filters;
                const int64_t count = std::min(filters - filter, last - column);
                const int64_t offset = group * depth * columns + filter * taps + column / filters;
                copy_matrix(sizeof(float), depth, count,
                            static_cast<const std::byte*>(elements) + offset * sizeof(float), {columns, taps},
                            panel + column - first, {width, 1});
                column += count;
            }
        }
    });
}

void TransposedConvolution::add_products(const TransposedWalk::Overlap& overlap, const float* products,
                                         float* output) const {
    const int64_t group_filters = filters_ / groups_;
    const int64_t row_length = groups_ * group_columns_;
    const int64_t output_step = walk_.pixel_step() * filters_;
    for (int64_t group = 0; group < groups_; ++group) {
        const float* from =
            products + overlap.window * row_length + group * group_columns_ + overlap.tap * group_filters;
        float* __restrict to = output + overlap.pixel * filters_ + group * group_filters;
        for (int64_t pixel = 0; pixel < overlap.count; ++pixel) {
            for (int64_t filter = 0; filter < group_filters; ++filter) {
                to[pixel * output_step + filter] += from[pixel * row_length + filter];
            }
        }
    }
}

void TransposedConvolution::add_depthwise(const TransposedWalk::Overlap& overlap, const GemmOperands& operands) const {
    const int64_t channels = filters_;
    const float* weights = operands.packed_right + overlap.tap * channels;
    for (int64_t pixel = 0; pixel < overlap.count; ++pixel) {
        const float* from = operands.left + (overlap.window + pixel) * channels;
        float* __restrict to = operands.output + (overlap.pixel + pixel * walk_.pixel_step()) * channels;
        for (int64_t channel = 0; channel < channels; ++channel) {
            to[channel] += from[channel] * weights[channel];
        }
    }
}

void TransposedConvolution::run(const GemmOperands& operands, std::byte* scratch, ThreadPool& pool) const {
    const auto start = [&](int64_t pixel, int64_t length) {
        start_with_bias(operands.epilogue.bias, filters_, operands.output + pixel * filters_, length);
    };
    if (!product_) {
        walk_.run(pool, start, [&](const TransposedWalk::Overlap& overlap) { add_depthwise(overlap, operands); });
        return;
    }
    auto* const products = reinterpret_cast<float*>(scratch);
    const auto operands_of = [&](int64_t group) {
        return GemmOperands{
            .left = operands.left + group * group_channels_,
            .packed_right = operands.packed_right + group * cpu::packed_size(group_channels_, group_columns_),
            .output = products + group * group_columns_};
    };
    product_->run(operands_of, pool);
    walk_.run(pool, start,
              [&](const TransposedWalk::Overlap& overlap) { add_products(overlap, products, operands.output); });
}

void convolve_transposed_doubles(const ConvolutionShape& shape, const double* input, const double* weights,
                                 const double* bias, double* output, ThreadPool& pool) {
    const TransposedWalk walk(shape.input.shape[0], shape.window, shape.filters);
    const int64_t channels = shape.input.shape[1];
    const int64_t group_filters = shape.filters / shape.groups;
    const auto start = [&](int64_t pixel, int64_t length) {
        start_with_bias(bias, shape.filters, output + pixel * shape.filters, length);
    };
    walk.run(pool, start, [&](const TransposedWalk::Overlap& overlap) {
        for (int64_t pixel = 0; pixel < overlap.count; ++pixel) {
            for (int64_t channel = 0; channel < channels; ++channel) {
                const double value = input[(overlap.window + pixel) * channels + channel];
                const double* factors = weights + channel * group_filters * walk.taps() + overlap.tap;
                double* to = output + (overlap.pixel + pixel * walk.pixel_step()) * shape.filters +
                             channel / (channels / shape.groups) * group_filters;
                for (int64_t filter = 0; filter < group_filters; ++filter) {
                    to[filter] += value * factors[filter * walk.taps()];
                }
            }
        }
    });
}

}  // namespace sardonyx::cpu
