#include "kernels/cuda/libraries/blas.h"

#include <cublasLt.h>

#include <numeric>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/status.h"

// cuBLAS is column-major, and a row-major matrix is its own transpose there. So it is asked for the transposed product:
// its A is our right operand, and its B our left one.

namespace sardonyx::cuda {
namespace {

/// What NVIDIA recommends for its largest devices.
constexpr std::uint64_t kBlasWorkspaceLimit = 32 << 20;

void check_blas(cublasStatus_t status, const char* action) {
    if (status != CUBLAS_STATUS_SUCCESS) {
        fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::kOutOfMemory : ErrorCode::kProviderFailure,
             "cuBLASLt failed to {}: {} ({})", action, cublasLtGetStatusString(status), cublasLtGetStatusName(status));
    }
}

/// Sets an attribute. `Value` is spelled out because it has to be the very type that the attribute is documented with.
template <typename Value, typename Setter, typename Descriptor, typename Attribute>
void set(Setter setter, Descriptor& descriptor, Attribute attribute, std::type_identity_t<Value> value) {
    check_blas(setter(&descriptor, attribute, static_cast<const void*>(&value), sizeof(value)), "set an attribute");
}

/// A stack of matrices as cuBLAS sees its memory.
struct StoredMatrices {
    ElementType type;
    int64_t count;
    int64_t stride;
    int64_t rows;
    int64_t columns;
    int64_t leading_dimension;
    cublasOperation_t operation;  ///< What makes it the transpose of ours.

    [[nodiscard]] cublasLtMatrixLayoutOpaque_t layout() const {
        const cudaDataType narrow_type = type == ElementType::kFloat16 ? CUDA_R_16F : CUDA_R_16BF;
        cublasLtMatrixLayoutOpaque_t layout{};
        check_blas(cublasLtMatrixLayoutInit(&layout, type == ElementType::kFloat32 ? CUDA_R_32F : narrow_type, rows,
                                            columns, leading_dimension),
                   "describe a matrix");
        if (count > 1) {
            set<std::int32_t>(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                              static_cast<std::int32_t>(count));
            set<int64_t>(cublasLtMatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, stride);
        }
        return layout;
    }

    /// Of the first element of every matrix.
    [[nodiscard]] std::uint32_t alignment() const {
        return std::gcd(kOperandAlignment, count > 1 ? stride * static_cast<int64_t>(element_size(type)) : 0);
    }
};

std::optional<StoredMatrices> as_stored(const Geometry& matrices) {
    const Shape& shape = matrices.shape;
    const Strides& strides = matrices.strides;
    for (const size_t inner : {2, 1}) {
        const size_t outer = 3 - inner;
        const int64_t leading_dimension = shape[outer] == 1 ? shape[inner] : strides[outer];
        if ((shape[inner] == 1 || strides[inner] == 1) && leading_dimension >= shape[inner] && strides[0] >= 0) {
            return StoredMatrices{.type = matrices.type,
                                  .count = shape[0],
                                  .stride = strides[0],
                                  .rows = shape[inner],
                                  .columns = shape[outer],
                                  .leading_dimension = leading_dimension,
                                  .operation = inner == 2 ? CUBLAS_OP_N : CUBLAS_OP_T};
        }
    }
    return std::nullopt;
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

/// Descriptors are made afresh for each call. They live on the stack, and the one of the operation holds an address.
struct Multiplication {
    cublasLtHandle_t handle;
    StoredMatrices a;
    StoredMatrices b;
    StoredMatrices result;
    cublasComputeType_t compute_type;
    cublasLtEpilogue_t epilogue;
    bool has_bias;
    bool has_residual;
    cublasLtMatmulHeuristicResult_t choice;
    std::uint64_t serial = new_serial();

    [[nodiscard]] cublasLtMatmulDescOpaque_t operation(const void* bias) const {
        cublasLtMatmulDescOpaque_t operation{};
        check_blas(cublasLtMatmulDescInit(&operation, compute_type, CUDA_R_32F), "describe a product");
        set<std::int32_t>(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSA, a.operation);
        set<std::int32_t>(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_TRANSB, b.operation);
        set<std::uint32_t>(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue);
        if (has_bias) {
            set<const void*>(cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
        }
        return operation;
    }

    [[nodiscard]] cublasLtMatmulPreferenceOpaque_t preference() const {
        constexpr auto kSetter = cublasLtMatmulPreferenceSetAttribute;
        cublasLtMatmulPreferenceOpaque_t preference{};
        check_blas(cublasLtMatmulPreferenceInit(&preference), "describe a search");
        set<std::uint64_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kBlasWorkspaceLimit);
        set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a.alignment());
        set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b.alignment());
        set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, result.alignment());
        set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, result.alignment());
        if (result.type != ElementType::kFloat32) {
            // The other schemes round partial sums to 16 bits.
            set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                               CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
        }
        return preference;
    }

    bool choose_algorithm() {
        // The heuristic looks only at how the bias is aligned.
        auto product =
            operation(reinterpret_cast<const void*>(kOperandAlignment));  // NOLINT(performance-no-int-to-ptr)
        auto [a_layout, b_layout, result_layout] = std::array{a.layout(), b.layout(), result.layout()};
        auto limits = preference();
        int found = 0;
        const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
            handle, &product, &a_layout, &b_layout, &result_layout, &result_layout, &limits, 1, &choice, &found);
        if (status == CUBLAS_STATUS_NOT_SUPPORTED) {
            return false;
        }
        check_blas(status, "choose an algorithm");
        return found > 0 && choice.state == CUBLAS_STATUS_SUCCESS;
    }

    void operator()(const Addresses& at, Queue& queue) const {
        const std::array identity{serial,
                                  word_of(at.inputs[0]),
                                  word_of(at.inputs[1]),
                                  word_of(at.inputs[2]),
                                  word_of(at.inputs[3]),
                                  word_of(at.output),
                                  word_of(at.scratch)};
        queue.call(identity, [&](cudaStream_t stream) { enqueue(at, stream); });
    }

    void enqueue(const Addresses& at, cudaStream_t stream) const {
        auto product = operation(at.inputs[2]);
        auto [a_layout, b_layout, result_layout] = std::array{a.layout(), b.layout(), result.layout()};
        const float alpha = 1;
        const float beta = has_residual ? 1 : 0;
        check_blas(cublasLtMatmul(handle, &product, &alpha, at.inputs[1], &a_layout, at.inputs[0], &b_layout, &beta,
                                  has_residual ? at.inputs[3] : at.output, &result_layout, at.output, &result_layout,
                                  &choice.algo, choice.workspaceSize > 0 ? workspace_in(at.scratch) : nullptr,
                                  choice.workspaceSize, stream),
                   "multiply");
    }
};

}  // namespace

bool Blas::can_read(const Geometry& matrices) {
    return as_stored(matrices).has_value();
}

std::optional<Job> Blas::plan(const Geometry& left, const Geometry& right, const Epilogue& epilogue) {
    const std::optional<cublasLtEpilogue_t> fused = library_epilogue(epilogue, left.type);
    if (!fused || left.shape[0] > std::numeric_limits<std::int32_t>::max()) {
        return std::nullopt;
    }
    const DeviceScope scope(device_);
    const bool in_tf32 = use_tf32_ && left.type == ElementType::kFloat32;
    Multiplication multiplication{
        .handle = handle(),
        .a = as_stored(right).value(),
        .b = as_stored(left).value(),
        .result = as_stored(Geometry::dense(left.type, {left.shape[0], left.shape[1], right.shape[2]})).value(),
        .compute_type = in_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
        .epilogue = *fused,
        .has_bias = epilogue.bias.has_value(),
        .has_residual = epilogue.residual.has_value()};
    if (!multiplication.choose_algorithm()) {
        return std::nullopt;
    }
    return Job{multiplication, workspace_room(multiplication.choice.workspaceSize)};
}

cublasLtContext* Blas::handle() {
    const std::lock_guard lock(mutex_);
    if (handle_ == nullptr) {
        cublasLtHandle_t created = nullptr;
        check_blas(cublasLtCreate(&created), "start");
        handle_.reset(created, cublasLtDestroy);
    }
    return handle_.get();
}

}  // namespace sardonyx::cuda
