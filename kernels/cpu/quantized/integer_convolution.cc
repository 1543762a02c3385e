#include "kernels/cpu/quantized/integer_convolution.h"

#include <algorithm>

namespace sardonyx::cpu {
namespace {

CodeMatrices filters_by_group(const Geometry& filters, const Geometry& zero_points, int64_t groups) {
    const int64_t rows = filters.shape[0] / groups;
    const Shape zero_point_shape = zero_points.element_count() == 1 ? Shape() : Shape{groups, rows, 1};
    return {Geometry::dense(filters.type, {groups, rows, element_count(filters.shape.from(1))}),
            Geometry::dense(filters.type, zero_point_shape)};
}

/// The first output whose tap lies at `position` or beyond.
int64_t first_output_from(const WindowAxis& axis, int64_t tap, int64_t position) {
    return ceil_divide(std::max<int64_t>(position - axis.position(0, tap), 0), axis.stride);
}

}  // namespace

IntegerConvolution::IntegerConvolution(const ConvolutionShape& shape, const Geometry& filters,
                                       const Geometry& filter_zero_points, int threads)
    : shape_(shape),
      filters_(filters_by_group(filters, filter_zero_points, shape.groups)),
      product_({.count = shape.input.shape[0] * shape.groups,
                .rows = shape.filters / shape.groups,
                .depth = element_count(filters.shape.from(1)),
                .columns = element_count(shape.output_shape().from(2))},
               threads) {}

void IntegerConvolution::read_tap(const CodePointers& input, const IntegerGemm::RowPart& part,
                                  std::int16_t* differences) const {
    const Window& window = shape_.window;
    const Strides& strides = shape_.input.strides;
    const size_t last = window.size() - 1;

    std::array<int64_t, kMaxRank> taps;
    std::array<int64_t, kMaxRank> outputs;
    int64_t channel = part.row;
    int64_t pixel = part.first;
    for (size_t axis = window.size(); axis-- > 0;) {
        taps[axis] = channel % window[axis].taps;
        channel /= window[axis].taps;
        outputs[axis] = pixel % window[axis].output_size;
        pixel /= window[axis].output_size;
    }
    channel += part.matrix % shape_.groups * (shape_.input.shape[1] / shape_.groups);
    const int64_t plane = part.matrix / shape_.groups * strides[0] + channel * strides[1];
    const int64_t first_inside = first_output_from(window[last], taps[last], 0);
    const int64_t end_inside = first_output_from(window[last], taps[last], window[last].input_size);

    std::fill_n(differences, part.count, 0);
    for (int64_t done = 0; done < part.count;) {
        const int64_t length = std::min(part.count - done, window[last].output_size - outputs[last]);
        const int64_t first = std::max(outputs[last], first_inside);
        const int64_t count = std::min(outputs[last] + length, end_inside) - first;
        bool is_inside = count > 0;
        int64_t offset = plane;
        for (size_t axis = 0; axis <= last && is_inside; ++axis) {
            const int64_t position = window[axis].position(axis == last ? first : outputs[axis], taps[axis]);
            is_inside = position >= 0 && position < window[axis].input_size;
            offset += is_inside ? position * strides[axis + 2] : 0;
        }
        if (is_inside) {
            subtract_zero_points(shape_.input.type == ElementType::kInt8, input.codes + offset,
                                 window[last].stride * strides.back(), input.zero_points, 0, count,
                                 differences + done + (first - outputs[last]));
        }
        done += length;
        outputs[last] = 0;
        for (size_t axis = last; axis-- > 0;) {
            if (++outputs[axis] < window[axis].output_size) {
                break;
            }
            outputs[axis] = 0;
        }
    }
}

void IntegerConvolution::run(const CodePointers& input, const CodePointers& filters, std::int32_t* output,
                             std::byte* scratch, ThreadPool& pool) const {
    using RowPart = IntegerGemm::RowPart;
    const auto read_filter = [&](RowPart part, std::int16_t* row) {
        part.matrix %= shape_.groups;
        filters_.read(filters, part, row);
    };
    product_.run(
        read_filter, [&](const RowPart& part, std::int16_t* row) { read_tap(input, part, row); }, output, scratch,
        pool);
}

}  // namespace sardonyx::cpu
