#include "kernels/cpu/conv/pointwise_convolution.h"

#include <algorithm>

#include "kernels/common/strided.h"
#include "kernels/cpu/movement/copy.h"

namespace sardonyx::cpu {
namespace {

int64_t count_channels(std::span<const Geometry> parts) {
    int64_t channels = 0;
    for (const Geometry& part : parts) {
        channels += part.shape[1];
    }
    return channels;
}

}  // namespace

PointwiseConvolution::PointwiseConvolution(std::span<const Geometry> parts, int64_t filters, const Prologue& prologue,
                                           int threads)
    : prologue_(prologue),
      channels_(count_channels(parts)),
      image_pixels_(element_count(parts.front().shape.from(2))),
      product_({.rows = parts.front().without_axis(1),
                .runs = {{0, channels_}},
                .columns = filters,
                .output_stride = filters,
                .has_scratch = true,
                .makes_left = true},
               threads) {
    int64_t first_channel = 0;
    for (const Geometry& part : parts) {
        parts_.push_back({coalesced(part.without_axis(1)), first_channel, part.shape[1], part.strides[1]});
        first_channel += part.shape[1];
    }
}

void PointwiseConvolution::run(const Inputs& inputs, GemmOperands operands, std::byte* scratch,
                               ThreadPool& pool) const {
    const auto make = [&](const LeftBlock& block) { make_rows(inputs, block); };
    const LeftMaker maker(make);
    operands.make_left = &maker;
    product_.run([&](int64_t /*product*/) { return operands; }, pool, scratch);
}

void PointwiseConvolution::make_rows(const Inputs& inputs, const LeftBlock& block) const {
    const int64_t end_row = block.first_row + block.row_count;
    for (LeftBlock some = block; some.first_row < end_row;) {
        const int64_t image = some.first_row / image_pixels_;
        Inputs of_image = inputs;
        some.row_count = end_row - some.first_row;
        if (prologue_.has_scales_for_each_image) {
            of_image.scales += image * channels_;
            some.row_count = std::min(some.row_count, (image + 1) * image_pixels_ - some.first_row);
        }
        for (size_t index = 0; index < parts_.size(); ++index) {
            read_part(parts_[index],
                      index == 0 ? inputs.first_part : static_cast<const float*>(inputs.further_parts[index - 1]),
                      of_image, some);
        }
        some.first_row += some.row_count;
        some.rows += some.row_count * block.length;
    }
    if (!is_clamp(prologue_.activation)) {
        vector_kernels().apply_unary(prologue_.activation, block.rows, block.rows, block.row_count * block.length);
    }
}

void PointwiseConvolution::read_part(const Part& part, const float* elements, const Inputs& inputs,
                                     const LeftBlock& block) const {
    const int64_t first = std::max(part.first_channel, block.first_step);
    const int64_t channels = std::min(part.first_channel + part.channels, block.first_step + block.length) - first;
    if (channels <= 0) {
        return;
    }
    const ColumnScaling scaling{.scales = inputs.scales != nullptr ? inputs.scales + first : nullptr,
                                .shifts = inputs.shifts != nullptr ? inputs.shifts + first : nullptr,
                                .activation = prologue_.activation};
    for_each_run(part.pixels, block.first_row, block.row_count, [&](int64_t offset, int64_t done, int64_t pixels) {
        StridedRows source{elements + offset + (first - part.first_channel) * part.channel_stride, pixels, channels,
                           part.pixels.strides.back()};
        float* const destination = block.rows + done * block.length + first - block.first_step;
        if (part.channel_stride != 1) {
            copy_matrix(sizeof(float), pixels, channels, source.elements, {source.stride, part.channel_stride},
                        destination, {block.length, 1});
            source = {destination, pixels, channels, block.length};
        }
        vector_kernels().scale_columns(source, scaling, destination, block.length);
    });
}

}  // namespace sardonyx::cpu
