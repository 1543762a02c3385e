#include "kernels/cuda/implicit_gemm/implicit_product.h"

#include <algorithm>
#include <limits>

#include "core/tensor/element_traits.h"

namespace sardonyx::cuda {
namespace {

int64_t chunk_elements(ElementType type) {
    return kDepthChunkBytes / static_cast<int64_t>(element_size(type));
}

}  // namespace

ImplicitProduct ImplicitProduct::of(const ConvolutionShape& shape) {
    Geometry group = shape.input;
    group.shape[1] = shape.group_channels();
    const int64_t columns = shape.filters / shape.groups;
    return {.input = group,
            .window = shape.window,
            .columns = columns,
            .matrices = shape.groups,
            .input_matrix_stride = group.shape[1] * group.strides[1],
            .output_matrix_stride = columns,
            .output_row_stride = shape.filters};
}

ImplicitProduct ImplicitProduct::of(const Geometry& left, int64_t columns) {
    return {.input = left.axes(1, 3),
            .columns = columns,
            .matrices = left.shape[0],
            .input_matrix_stride = left.strides[0],
            .output_matrix_stride = left.shape[1] * columns,
            .output_row_stride = columns};
}

int64_t ImplicitProduct::chunks_per_tap() const {
    return ceil_divide(channels(), chunk_elements(input.type));
}

bool ImplicitProduct::has_aligned_chunks() const {
    const int64_t elements = chunk_elements(input.type);
    for (size_t axis = 0; axis < input.rank(); ++axis) {
        if (axis != 1 && input.shape[axis] > 1 && input.strides[axis] % elements != 0) {
            return false;
        }
    }
    return input.strides[1] == 1 && channels() % elements == 0 && input_matrix_stride % elements == 0;
}

bool ImplicitProduct::has_short_indices() const {
    // The margin is for the last step along the depth, which may reach past its end.
    constexpr int64_t kLimit = std::numeric_limits<std::int32_t>::max() - 1024;
    const auto is_short = [](const WindowAxis& axis) {
        return axis.pad_begin + axis.input_size + axis.pad_end <= kLimit;
    };
    return std::ranges::all_of(window, is_short) && pixels() <= kLimit && taps() * channels() <= kLimit;
}

int64_t ImplicitProduct::product_over(int64_t WindowAxis::* size) const {
    int64_t product = 1;
    for (const WindowAxis& axis : window) {
        product = checked_multiply(product, axis.*size);
    }
    return product;
}

}  // namespace sardonyx::cuda
