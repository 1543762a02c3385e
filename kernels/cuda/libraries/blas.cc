#include "kernels/cuda/libraries/blas.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/fail.h"
#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/libraries/blas_algorithms.h"

namespace sardonyx::cuda {
namespace {

std::optional<StoredMatrices> as_stored(const Geometry& matrices) {
    const Shape& shape = matrices.shape;
    const Strides& strides = matrices.strides;
    for (const size_t inner : {2, 1}) {
        const size_t outer = 3 - inner;
        const int64_t leading_dimension = shape[outer] == 1 ? shape[inner] : strides[outer];
        if ((shape[inner] == 1 || strides[inner] == 1) && leading_dimension >= shape[inner] && strides[0] >= 0) {
            return StoredMatrices{.type = matrices.type,
                                  .count = shape[0],
                                  .stride = shape[0] > 1 ? strides[0] : 0,
                                  .rows = shape[inner],
                                  .columns = shape[outer],
                                  .leading_dimension = leading_dimension,
                                  .operation = inner == 2 ? CUBLAS_OP_N : CUBLAS_OP_T};
        }
    }
    return std::nullopt;
}

BlasProblem problem_of(const Geometry& left, const Geometry& right, ElementType result_type) {
    const Geometry result = Geometry::dense(result_type, {left.shape[0], left.shape[1], right.shape[2]});
    return {as_stored(right).value(), as_stored(left).value(), as_stored(result).value()};
}

std::optional<cublasLtEpilogue_t> library_epilogue(const Epilogue& epilogue, ElementType type) {
    const UnaryKind kind = epilogue.activation.kind;
    if (kind == UnaryKind::kIdentity) {
        return epilogue.bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
    }
    // The library's ReLU does not promise to keep NaN. Its GELU is the tanh form, and does not promise the accuracy of
    // float32.
    if (kind == UnaryKind::kGeluTanh && type != ElementType::kFloat32) {
        return epilogue.bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    }
    return std::nullopt;
}

/// From the first element of a single matrix to its last.
size_t extent_of(const StoredMatrices& matrix) {
    return static_cast<size_t>((matrix.columns - 1) * matrix.leading_dimension + matrix.rows) *
           element_size(matrix.type);
}

bool lies_within(std::span<const std::byte> memory, const void* first, const StoredMatrices& matrix) {
    const std::uint64_t start = word_of(memory.data());
    return word_of(first) >= start && word_of(first) + extent_of(matrix) <= start + memory.size();
}

/// A product that has fewer rows than its bucket. A row of the result depends on no other row, so garbage in the
/// further ones stays there.
struct ProductInBucket {
    BlasAlgorithms* algorithms;
    std::shared_ptr<const BlasCall> bucket;
    int64_t rows;

    void operator()(const Addresses& at, Queue& queue) const {
        if (has_room(at, queue.slack())) {
            bucket->run(at, queue);
            return;
        }
        BlasProblem exact = bucket->problem().with_rows(rows);
        exact.workspace_limit = bucket->workspace_size();
        const std::shared_ptr<const BlasCall> call = algorithms->find(exact, bucket.get());
        if (call == nullptr) {
            fail(ErrorCode::kProviderFailure, "cuBLASLt has an algorithm for a product of {} rows, but none for {}",
                 bucket->problem().result.columns, rows);
        }
        call->run(at, queue);
    }

    [[nodiscard]] bool has_room(const Addresses& at, const Slack& slack) const {
        const BlasProblem& problem = bucket->problem();
        return at.output == slack.writable.data() && lies_within(slack.writable, at.output, problem.result) &&
               lies_within(slack.readable, at.inputs[0], problem.b) &&
               (!problem.has_residual || lies_within(slack.readable, at.inputs[3], problem.result));
    }
};

std::optional<Job> job_for(BlasAlgorithms& algorithms, const BlasProblem& problem) {
    if (problem.result.count > std::numeric_limits<std::int32_t>::max()) {
        return std::nullopt;
    }
    const int64_t rows = problem.result.columns;
    const bool can_grow = problem.b.count == 1 && problem.b.operation == CUBLAS_OP_N && row_bucket(rows) != rows;
    const std::shared_ptr<const BlasCall> call =
        algorithms.find(can_grow ? problem.with_rows(row_bucket(rows)) : problem);
    if (call == nullptr) {
        return std::nullopt;
    }
    const size_t scratch_size = workspace_room(call->workspace_size());
    if (can_grow) {
        return Job{ProductInBucket{&algorithms, call, rows}, scratch_size};
    }
    return Job{[call](const Addresses& at, Queue& queue) { call->run(at, queue); }, scratch_size};
}

}  // namespace

int64_t row_bucket(int64_t rows) {
    // The library has kernels of their own for so few.
    constexpr int64_t kFewRows = 8;
    // A small product waits for its weights, and each bucket costs the capture of a graph.
    constexpr int64_t kLeastStep = 16;
    // From here on a product takes long enough for each wasted row to count.
    constexpr int64_t kManyRows = 1024;
    if (rows <= kFewRows) {
        return rows;
    }
    const auto octave = static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(rows)));
    return round_up(rows, std::max(kLeastStep, octave / (rows < kManyRows ? 8 : 16)));
}

Blas::Blas(int device, bool use_tf32, const SplitPolicy& split_policy)
    : algorithms_(std::make_unique<BlasAlgorithms>(device)), use_tf32_(use_tf32), split_policy_(split_policy) {}

Blas::~Blas() = default;

bool Blas::can_read(const Geometry& matrices) {
    return as_stored(matrices).has_value();
}

std::optional<Job> Blas::plan(const Geometry& left, const Geometry& right, const Epilogue& epilogue) {
    const std::optional<cublasLtEpilogue_t> fused = library_epilogue(epilogue, left.type);
    if (!fused) {
        return std::nullopt;
    }
    BlasProblem problem = problem_of(left, right, left.type);
    problem.epilogue = *fused;
    problem.has_residual = epilogue.residual.has_value();
    if (use_tf32_ && left.type == ElementType::kFloat32) {
        problem.compute_type = CUBLAS_COMPUTE_32F_FAST_TF32;
    }
    return job_for(*algorithms_, problem);
}

std::optional<Job> Blas::plan_sums(const Geometry& left, const Geometry& right) {
    return job_for(*algorithms_, problem_of(left, right, ElementType::kFloat32));
}

}  // namespace sardonyx::cuda
