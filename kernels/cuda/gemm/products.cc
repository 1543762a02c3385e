#include "kernels/cuda/gemm/products.h"

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/gemm/split_product.h"
#include "kernels/cuda/implicit_gemm/implicit_product.h"
#include "kernels/cuda/implicit_gemm/split_convolution.h"
#include "kernels/cuda/movement/movement.h"
#include "kernels/cuda/status.h"

namespace sardonyx::cuda {
namespace {

Shape batch_of(const Geometry& matrices) {
    return matrices.shape.slice(0, matrices.rank() - 2);
}

Geometry stacked(const Geometry& matrices, Shape batch) {
    batch.append(matrices.shape.from(matrices.rank() - 2));
    return matrices.broadcast_to(batch);
}

/// One factor as [batch, rows, columns].
struct Factor {
    Geometry stack;
    std::optional<Geometry> copied_from;

    Factor(const Geometry& tensor, const Shape& shape) {
        if (const std::optional<Geometry> view = tensor.reshaped(shape); view && Blas::can_read(*view)) {
            stack = *view;
        } else {
            stack = Geometry::dense(tensor.type, shape);
            copied_from = tensor;
        }
    }

    [[nodiscard]] Job feeding(Job job, size_t input) const {
        if (!copied_from) {
            return job;
        }
        const Job copy = strided_copy(*copied_from, Geometry::dense(stack.type, copied_from->shape));
        return with_prepared_input(std::move(job), input, copy, stack.byte_size());
    }
};

/// The batch axes behind the last one along which the right operand changes only add rows on the left.
std::optional<Job> multiply_stacks(Blas& blas, const Geometry& left, Geometry right, const Epilogue& epilogue,
                                   const std::byte* pieces) {
    size_t batch_axes = left.rank() - 2;
    while (batch_axes > 0 && (right.shape[batch_axes - 1] == 1 || right.strides[batch_axes - 1] == 0)) {
        right = right.without_axis(--batch_axes);
    }
    const int64_t count = element_count(batch_of(right));
    const int64_t depth = left.shape.back();
    const Factor rows(left, {count, left.element_count() / count / depth, depth});
    const Factor columns(right, {count, depth, right.shape.back()});
    std::optional<Job> job;
    if (left.type == ElementType::kFloat32 && count == 1) {
        job = multiply_in_pieces(blas, rows.stack.without_axis(0), columns.stack.without_axis(0), epilogue, pieces);
    }
    if (!job) {
        job = blas.plan(rows.stack, columns.stack, epilogue);
    }
    if (!job) {
        return std::nullopt;
    }
    return rows.feeding(columns.feeding(std::move(*job), 1), 0);
}

/// The product of factors with no depth.
std::optional<Job> zeros(const Geometry& product, const Epilogue& epilogue) {
    if (!epilogue.is_empty()) {
        return std::nullopt;
    }
    return Job{[size = product.byte_size()](const Addresses& at, Queue& queue) {
        queue.call(std::array{word_of(at.output), size},
                   [&](cudaStream_t stream) { check(cudaMemsetAsync(at.output, 0, size, stream), "clear memory"); });
    }};
}

/// A vector is a row on the left, and a column on the right.
Geometry as_matrices(Geometry tensor, size_t missing_axis) {
    if (tensor.rank() == 1) {
        tensor.shape.insert(missing_axis, 1);
        tensor.strides.insert(missing_axis, 0);
    }
    return tensor;
}

/// Rows are images without spatial axes.
ConvolutionShape as_convolution(const Geometry& rows, int64_t columns) {
    return {.input = rows, .filters = columns};
}

}  // namespace

Job multiply(Blas& blas, const Geometry& left, const Geometry& right, const Epilogue& epilogue, const Geometry& output,
             const std::byte* pieces) {
    const Geometry rows = as_matrices(left, 0);
    const Geometry columns = as_matrices(right, 1);
    const Shape batch = broadcast_shapes(batch_of(rows), batch_of(columns));
    Shape shape = batch;
    if (left.rank() > 1) {
        shape.push_back(left.shape[left.rank() - 2]);
    }
    if (right.rank() > 1) {
        shape.push_back(right.shape.back());
    }
    const Geometry product = Geometry::dense(output.type, shape);
    std::optional<Job> job = plan_with_epilogue(product, epilogue, output, [&](const Epilogue& fused) {
        return left.shape.back() == 0
                   ? zeros(product, fused)
                   : multiply_stacks(blas, stacked(rows, batch), stacked(columns, batch), fused, pieces);
    });
    if (!job) {
        fail(ErrorCode::kProviderFailure, "cuBLASLt has no algorithm for a product of {} and {}", to_string(left.shape),
             to_string(right.shape));
    }
    return std::move(*job);
}

bool suits_registers(const SplitPolicy& policy, int64_t rows, int64_t depth, int64_t columns, bool has_pieces) {
    // Fewer rows wait for the weights.
    constexpr int64_t kLeastRows = 64;
    // One block goes through the whole depth of its tile, which cuBLASLt would share out if the tiles are few.
    constexpr int64_t kShortDepth = 512;
    constexpr int64_t kManyResults = 1 << 16;

    const int64_t bucket = row_bucket(rows);
    if (policy.mode() == SplitPolicy::Mode::kNever || bucket < kLeastRows ||
        policy.splits(bucket, depth, columns, has_pieces)) {
        return false;
    }
    const ConvolutionShape shape = as_convolution(Geometry::dense(ElementType::kFloat32, {rows, depth}), columns);
    return is_worth_splitting(shape) && can_split(shape) && (depth <= kShortDepth || bucket >= kManyResults / columns);
}

std::optional<Job> multiply_in_registers(const DeviceTraits& device, const SplitPolicy& policy, const Geometry& left,
                                         const Geometry& right, const Epilogue& epilogue, const Geometry& output,
                                         bool has_pieces) {
    if (left.type != ElementType::kFloat32 || right.rank() != 2 || !right.transposed(Shape{1, 0}).is_dense()) {
        return std::nullopt;
    }
    Shape shape = left.shape.slice(0, left.rank() - 1);
    const int64_t columns = right.shape[1];
    const std::optional<Geometry> rows = left.reshaped({element_count(shape), right.shape[0]});
    if (!rows || !suits_registers(policy, rows->shape[0], rows->shape[1], columns, has_pieces)) {
        return std::nullopt;
    }
    const ConvolutionShape convolution = as_convolution(*rows, columns);
    if (!ImplicitProduct::of(convolution).has_aligned_chunks()) {
        return std::nullopt;
    }
    shape.push_back(columns);
    return plan_with_epilogue(Geometry::dense(output.type, shape), epilogue, output, [&](const Epilogue& fused) {
        return std::optional(convolve_by_splitting(convolution, fused, device));
    });
}

}  // namespace sardonyx::cuda
