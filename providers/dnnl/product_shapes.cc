#include "providers/dnnl/product_shapes.h"

#include <array>

#include "providers/dnnl/kernel_entry.h"
#include "providers/dnnl/post_ops.h"
#include "providers/dnnl/sliding_window.h"

namespace sardonyx::onednn {
namespace {

Shape with_rank(Shape shape, size_t rank) {
    while (shape.size() < rank) {
        shape.insert(0, 1);
    }
    return shape;
}

Geometry swapped_with_next(Geometry geometry, size_t first) {
    std::swap(geometry.shape[first], geometry.shape[first + 1]);
    std::swap(geometry.strides[first], geometry.strides[first + 1]);
    return geometry;
}

/// oneDNN wants matrices of one rank. Against a single matrix, all rows of the left operand form one.
size_t matrix_rank(const Inference& call) {
    return call.rank(1) <= 2 ? 2 : std::max(call.rank(0), call.rank(1));
}

Geometry right_matrices(const Inference& call) {
    Shape shape = input_shape(call, 1);
    if (shape.size() == 1) {
        shape.push_back(1);
    }
    const Geometry stored = Geometry::dense(call.input(1).type, with_rank(shape, matrix_rank(call)));
    return matmul_parameters(call.node()).transposes_weights ? swapped_with_next(stored, 0) : stored;
}

/// oneDNN gives groups an axis, and puts the output channels first even in a transposed convolution.
Geometry filters(const Inference& call) {
    Shape shape = input_shape(call, 1);
    const int64_t groups = conv_parameters(call.node()).groups;
    if (groups > 1) {
        shape[0] /= groups;
        shape.insert(0, groups);
    }
    const Geometry stored = Geometry::dense(call.input(1).type, shape);
    return call.node().is("ConvTranspose") ? swapped_with_next(stored, groups > 1 ? 1 : 0) : stored;
}

MemoryDescription bias_of(const Inference& call, size_t rank) {
    if (!call.has(kBiasInput)) {
        return {};
    }
    return describe(Geometry::dense(call.input(kBiasInput).type, with_rank(input_shape(call, kBiasInput), rank)));
}

std::optional<dnnl::primitive_attr> attributes_of(const Inference& call) {
    dnnl::primitive_attr attributes = usual_attributes();
    if (is_quantized(call.node())) {
        attributes.set_zero_points_mask(DNNL_ARG_SRC, 0);
        return product(call.shape(kDataZeroPointInput)) == 1 ? std::optional(attributes) : std::nullopt;
    }
    const std::optional<dnnl::post_ops> post_ops =
        post_ops_of(product_form(call.node()).epilogue, call.has(kEpilogueInput));
    if (!post_ops || shape_without_residual(call) != call.outputs().front().shape) {
        return std::nullopt;
    }
    attributes.set_post_ops(*post_ops);
    return attributes;
}

Choice choose_matmul(const Inference& call, const MemoryDescription& weights, const dnnl::primitive_attr& attributes) {
    const size_t rank = matrix_rank(call);
    Shape left = input_shape(call, 0);
    left = rank == 2 ? Shape{element_count(left) / left.back(), left.back()} : with_rank(left, rank);
    const Shape right = right_matrices(call).shape;
    Shape result = broadcast_shapes(left.slice(0, rank - 2), right.slice(0, rank - 2));
    result.append(Shape{left[rank - 2], right.back()});
    return dnnl::matmul::primitive_desc(
        engine(), describe(Geometry::dense(call.input(0).type, left)), weights, bias_of(call, rank),
        describe(Geometry::dense(call.outputs().front().type, result)), attributes, kMayBeEmpty);
}

template <typename Convolution>
Choice choose_convolution(const Inference& call, const Window& window, dnnl::algorithm algorithm,
                          const MemoryDescription& weights, const dnnl::primitive_attr& attributes) {
    if (!SlidingWindow::can_describe(window)) {
        return {};
    }
    const SlidingWindow sliding(window);
    const Layout layout = Layout::channels_last(call.rank(0));
    return typename Convolution::primitive_desc(
        engine(), dnnl::prop_kind::forward_inference, algorithm,
        describe(Geometry::dense(call.input(0).type, input_shape(call, 0), layout)), weights, bias_of(call, 1),
        describe(Geometry::dense(call.outputs().front().type, call.planned_shape(0), layout)), sliding.strides,
        sliding.gaps, sliding.pads_begin, sliding.pads_end, attributes, kMayBeEmpty);
}

}  // namespace

std::optional<Dims> shape_without_residual(const Inference& call) {
    if (!call.has(kEpilogueInput)) {
        return call.outputs().front().shape;
    }
    const std::array factors{&call.input(0), &call.input(1)};
    return Inference(call.node(), factors).outputs().front().shape;
}

MemoryDescription plain_weights(const Inference& call) {
    return describe(is_matrix_product(call.node()) ? right_matrices(call) : filters(call));
}

Choice choose_product(const Inference& call, const MemoryDescription& weights) {
    const std::optional<dnnl::primitive_attr> attributes = attributes_of(call);
    if (!attributes) {
        return {};
    }
    if (is_matrix_product(call.node())) {
        return choose_matmul(call, weights, *attributes);
    }
    const WindowParameters& window = conv_parameters(call.node()).window;
    const Shape input = input_shape(call, 0);
    const Shape kernel = input_shape(call, 1).from(2);
    if (call.node().is("ConvTranspose")) {
        return choose_convolution<dnnl::deconvolution_forward>(call, resolve_transposed_window(window, input, kernel),
                                                               dnnl::algorithm::deconvolution_direct, weights,
                                                               *attributes);
    }
    return choose_convolution<dnnl::convolution_forward>(call, resolve_window(window, input, kernel),
                                                         dnnl::algorithm::convolution_direct, weights, *attributes);
}

Choice choose_product(const Inference& call) {
    const MemoryDescription plain = plain_weights(call);
    return choose_product(call, {plain.get_dims(), plain.get_data_type(), dnnl::memory::format_tag::any});
}

}  // namespace sardonyx::onednn
