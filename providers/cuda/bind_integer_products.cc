// MatMul and Conv of 8-bit codes.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/conv.h"
#include "graph/ops/products/matmul.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/gemm/epilogue.h"
#include "kernels/cuda/implicit_gemm/implicit_product.h"
#include "kernels/cuda/int8/integer_products.h"
#include "kernels/cuda/movement/movement.h"
#include "providers/cuda/product_operands.h"

namespace sardonyx::cuda {
namespace {

static_assert(kCodeScalesInput == kScalesInput && kCodeWeightZeroPointsInput == kWeightZeroPointsInput &&
              kCodeDataZeroPointsInput == kDataZeroPointInput);

constexpr size_t kMaxConvolutionRank = 5;

/// What is known of a node before its sizes are.
struct BoundProduct {
    DeviceTraits device;
    EpilogueStages stages;
    const void* packed_weights = nullptr;  ///< Null if each run has to pack them.
    bool has_weight_zero_points = true;

    [[nodiscard]] IntegerEpilogue epilogue(const Signature& signature) const {
        return {.output_type = signature.output.type,
                .stages = stages,
                .has_column_scales = signature.has(kScalesInput) && signature.inputs[kScalesInput].element_count() > 1,
                .has_row_zero_points = signature.inputs[kDataZeroPointInput].element_count() > 1,
                .has_weight_zero_points = has_weight_zero_points};
    }
};

/// Has `job` read a row-major copy of an input that is repeated to a shape, unless it has as many elements already.
Job with_repeated_input(Job job, size_t index, const Geometry& input, const Shape& shape) {
    if (input.element_count() == element_count(shape)) {
        return job;
    }
    const Geometry copy = Geometry::dense(input.type, shape);
    return with_prepared_input(std::move(job), index, strided_copy(input.broadcast_to(shape), copy), copy.byte_size());
}

Job with_packed_weights(Job job, const BoundProduct& bound, const CodeColumns& source, const CodePacking& packing) {
    if (bound.packed_weights != nullptr) {
        return with_weights_at(bound.packed_weights, std::move(job));
    }
    const size_t offset = job.reserve(packing.size());
    job.run = [offset, pack = pack_codes(source, packing).run, run = std::move(job.run)](Addresses at, Queue& queue) {
        pack(at.with({at.inputs[kWeightsInput], at.inputs[kWeightZeroPointsInput]}, at.scratch + offset), queue);
        at.inputs[kWeightsInput] = at.scratch + offset;
        run(at, queue);
    };
    return job;
}

/// A residual that does not lie like the product is added in a pass of its own.
Job with_any_residual(const Signature& signature, IntegerEpilogue epilogue, const Geometry& product,
                      FunctionRef<Job(const IntegerEpilogue&)> multiply) {
    const Geometry residual = optional_input(signature, kEpilogueInput);
    if (!epilogue.stages.has_residual || (residual.shape == product.shape && same_placement(residual, product))) {
        return multiply(epilogue);
    }
    const ElementwiseProgram rest{BinaryStep{BinaryKind::kAdd, 1}, std::exchange(epilogue.stages, {}).activation};
    const Job finish = run_program(rest, std::array{product, residual}, signature.output);
    Job job = multiply(epilogue);
    const size_t offset = job.reserve(product.byte_size());
    job.run = [offset, run = std::move(job.run), add = finish.run](const Addresses& at, Queue& queue) {
        run(at.with(at.inputs, at.scratch + offset), queue);
        add(at.with({at.scratch + offset, at.inputs[kEpilogueInput]}, at.output), queue);
    };
    return job;
}

Job plan_integer_convolution(const BoundProduct& bound, const Signature& signature) {
    const Geometry& filters = signature.inputs[kWeightsInput];
    const ConvolutionShape shape = conv_parameters(signature.node).shape(signature.inputs[0], filters.shape);
    const CodeColumns source = CodeColumns::of_filters(filters, signature.inputs[kWeightZeroPointsInput]);
    const CodePacking packing(source, filter_order(filters.shape[1]));
    Job job = with_any_residual(
        signature, bound.epilogue(signature), shape.channels_last_output(signature.output.type),
        [&](const IntegerEpilogue& epilogue) { return convolve_codes(bound.device, shape, packing, epilogue); });
    return with_packed_weights(std::move(job), bound, source, packing);
}

/// A vector becomes a column.
Geometry as_matrices(Geometry operand) {
    if (operand.rank() == 1) {
        operand.shape.push_back(1);
        operand.strides.push_back(0);
    }
    return operand;
}

Geometry right_matrices(const Node& node, const Geometry& weights) {
    return matmul_parameters(node).transposes_weights ? weights.transposed(Shape{1, 0}) : as_matrices(weights);
}

Shape joined(Shape stack, const Shape& matrix) {
    stack.append(matrix);
    return stack;
}

Job plan_integer_matmul(const BoundProduct& bound, const Signature& signature) {
    const Geometry& left = signature.inputs[0];
    Geometry right = right_matrices(signature.node, signature.inputs[kWeightsInput]);
    const size_t left_stack_rank = std::max<size_t>(left.rank(), 2) - 2;
    const Shape stack = broadcast_shapes(left.shape.slice(0, left_stack_rank), right.shape.slice(0, right.rank() - 2));
    const Shape rows = joined(stack, left.shape.slice(left_stack_rank, left.rank() - 1));
    const int64_t depth = left.shape.back();
    const int64_t columns = right.shape.back();

    // Rows that all meet the same matrix are one tall matrix.
    const int64_t matrices = element_count(right.shape.slice(0, right.rank() - 2)) == 1 ? 1 : element_count(stack);
    if (matrices > 1) {
        right = right.broadcast_to(joined(stack, {depth, columns}));
    }
    const CodeColumns source = CodeColumns::of_matrices(right, signature.inputs[kWeightZeroPointsInput]);
    const CodePacking packing(source, CodePacking::Order::kByColumn);
    const Geometry data = Geometry::dense(left.type, {matrices, element_count(rows) / matrices, depth});
    const IntegerEpilogue whole = bound.epilogue(signature);
    Job job = with_any_residual(signature, whole, Geometry::dense(signature.output.type, joined(rows, {columns})),
                                [&](const IntegerEpilogue& epilogue) {
                                    return multiply_codes(bound.device, data, columns, packing, epilogue);
                                });
    job = with_repeated_input(std::move(job), 0, left, joined(rows, {depth}));
    if (whole.has_row_zero_points) {
        job = with_repeated_input(std::move(job), kDataZeroPointInput,
                                  as_matrices(signature.inputs[kDataZeroPointInput]), joined(rows, {1}));
    }
    return with_packed_weights(std::move(job), bound, source, packing);
}

void pack_constant_weights(const Node& node, WeightPacker& packer, BoundProduct& bound) {
    const Tensor& weights = node.input(kWeightsInput)->constant();
    const Tensor& zero_points = node.input(kWeightZeroPointsInput)->constant();
    const bool is_conv = node.is("Conv");
    const CodeColumns source =
        is_conv ? CodeColumns::of_filters(geometry_of(weights), geometry_of(zero_points))
                : CodeColumns::of_matrices(right_matrices(node, geometry_of(weights)), geometry_of(zero_points));
    const CodePacking packing(source, is_conv ? filter_order(weights.shape()[1]) : CodePacking::Order::kByColumn);
    const std::string form =
        fmt::format("{} of codes {} by {} less {}", node.op().name, to_string(source.codes.shape),
                    to_string(source.codes.strides), packer.identity(node.input(kWeightZeroPointsInput)));
    bound.packed_weights =
        packer.packed<std::byte>(*node.input(kWeightsInput), form, static_cast<int64_t>(packing.size()),
                                 [&](std::byte* packed, ThreadPool& pool) {
                                     packing.pack(source, weights.data(), zero_points.data(), packed, pool);
                                 });
    const int64_t middle = zero_points.type() == ElementType::kUInt8 ? 128 : 0;
    bound.has_weight_zero_points =
        std::ranges::any_of(to_integers(zero_points), [middle](int64_t code) { return code != middle; });
}

Access data_access(const Node& node) {
    Access access = kRowMajor;
    if (node.is("Conv")) {
        // A few channels, as of an image, are gathered anyway.
        const Dim channels = node.input(0)->facts.dim(1);
        access = channels.is_constant() && channels.value() < kDepthChunkBytes ? kAnyStrides : kChannelsLast;
    }
    access.alignment = kDepthChunkBytes;
    return access;
}

Kernel bind_integer_product(const BindRequest& request) {
    const Node& node = request.node;
    const ProductForm& form = product_form(node);
    BoundProduct bound{request.device.settings().traits, EpilogueStages::of(form.epilogue).value()};
    if (form.weights == WeightFormat::kPackedInt8 && request.packer != nullptr) {
        pack_constant_weights(node, *request.packer, bound);
    }
    const Access weights = bound.packed_weights != nullptr ? kUnread : kRowMajor;
    const Access output = node.is("Conv") ? kChannelsLast : kRowMajor;
    return kernel_of({data_access(node), weights, kRowMajor, bound.stages.has_gate ? output : kAnyStrides, kRowMajor,
                      weights, kRowMajor},
                     output, std::bind_front(node.is("Conv") ? plan_integer_convolution : plan_integer_matmul, bound));
}

const char* unsupported_integer_product(const Node& node) {
    const std::optional<size_t> rank = node.input(kWeightsInput)->facts.rank();
    if (node.is("Conv") && !(rank && *rank <= kMaxConvolutionRank)) {
        return "that may have more than three spatial axes";
    }
    const ElementwiseProgram& epilogue = product_form(node).epilogue;
    return can_apply(epilogue) || requantizes_in_registers(epilogue) ? nullptr : "with that epilogue";
}

}  // namespace

bool requantizes_in_registers(const ElementwiseProgram& epilogue) {
    const std::optional<EpilogueStages> stages = EpilogueStages::of(epilogue);
    return stages && stages->coding && is_clamp(stages->activation) && !stages->has_residual && !stages->has_gate;
}

const KernelEntry& integer_product_entry() {
    static const KernelEntry kEntry{"", bind_integer_product, is_device_number, unsupported_integer_product};
    return kEntry;
}

}  // namespace sardonyx::cuda
