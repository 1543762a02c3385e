#include "kernels/cuda/libraries/blas_algorithms.h"

#include <numeric>
#include <utility>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "kernels/cuda/gemm/epilogue.h"
#include "kernels/cuda/status.h"

namespace sardonyx::cuda {
namespace {

/// Each takes about 1 KiB. A transformer needs four or five for each bucket of rows.
constexpr size_t kMaxRecentCalls = 1024;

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

cublasLtMatrixLayoutOpaque_t layout_of(const StoredMatrices& matrices) {
    constexpr auto kSetter = cublasLtMatrixLayoutSetAttribute;
    const cudaDataType narrow_type = matrices.type == ElementType::kFloat16 ? CUDA_R_16F : CUDA_R_16BF;
    cublasLtMatrixLayoutOpaque_t layout{};
    check_blas(cublasLtMatrixLayoutInit(&layout, matrices.type == ElementType::kFloat32 ? CUDA_R_32F : narrow_type,
                                        matrices.rows, matrices.columns, matrices.leading_dimension),
               "describe a matrix");
    if (matrices.count > 1) {
        set<std::int32_t>(kSetter, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                          static_cast<std::int32_t>(matrices.count));
        set<int64_t>(kSetter, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrices.stride);
    }
    return layout;
}

/// Of the first element of every matrix.
std::uint32_t alignment_of(const StoredMatrices& matrices) {
    return std::gcd(kOperandAlignment, matrices.stride * static_cast<int64_t>(element_size(matrices.type)));
}

cublasLtMatmulDescOpaque_t operation_of(const BlasProblem& problem) {
    constexpr auto kSetter = cublasLtMatmulDescSetAttribute;
    cublasLtMatmulDescOpaque_t operation{};
    check_blas(cublasLtMatmulDescInit(&operation, problem.compute_type, CUDA_R_32F), "describe a product");
    set<std::int32_t>(kSetter, operation, CUBLASLT_MATMUL_DESC_TRANSA, problem.a.operation);
    set<std::int32_t>(kSetter, operation, CUBLASLT_MATMUL_DESC_TRANSB, problem.b.operation);
    set<std::uint32_t>(kSetter, operation, CUBLASLT_MATMUL_DESC_EPILOGUE, problem.epilogue);
    return operation;
}

cublasLtMatmulPreferenceOpaque_t preference_of(const BlasProblem& problem) {
    constexpr auto kSetter = cublasLtMatmulPreferenceSetAttribute;
    cublasLtMatmulPreferenceOpaque_t preference{};
    check_blas(cublasLtMatmulPreferenceInit(&preference), "describe a search");
    set<std::uint64_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, problem.workspace_limit);
    set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment_of(problem.a));
    set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment_of(problem.b));
    set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignment_of(problem.result));
    set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignment_of(problem.result));
    if (problem.result.type != ElementType::kFloat32) {
        // The other schemes round partial sums to 16 bits.
        set<std::uint32_t>(kSetter, preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                           CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    }
    return preference;
}

bool has_bias(const BlasProblem& problem) {
    return (problem.epilogue & CUBLASLT_EPILOGUE_BIAS) != 0;
}

/// The choice of an algorithm looks only at how the bias is aligned.
const void* any_bias() {
    return reinterpret_cast<const void*>(kOperandAlignment);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

BlasProblem BlasProblem::with_rows(int64_t rows) const {
    BlasProblem resized = *this;
    resized.b.columns = rows;
    resized.result.columns = rows;
    return resized;
}

BlasCall::BlasCall(cublasLtHandle_t handle, const BlasProblem& problem)
    : handle_(handle),
      problem_(problem),
      descriptors_{operation_of(problem), layout_of(problem.a), layout_of(problem.b), layout_of(problem.result)} {}

BlasCall::Descriptors BlasCall::descriptors(const void* bias) const {
    Descriptors copy = descriptors_;
    if (has_bias(problem_)) {
        set<const void*>(cublasLtMatmulDescSetAttribute, copy.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
    }
    return copy;
}

bool BlasCall::choose_algorithm() {
    auto [operation, a, b, result] = descriptors(any_bias());
    auto preference = preference_of(problem_);
    int found = 0;
    const cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle_, &operation, &a, &b, &result, &result, &preference, 1, &choice_, &found);
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) {
        return false;
    }
    check_blas(status, "choose an algorithm");
    return found > 0 && choice_.state == CUBLAS_STATUS_SUCCESS;
}

bool BlasCall::adopt_algorithm(const BlasCall& other) {
    auto [operation, a, b, result] = descriptors(any_bias());
    cublasLtMatmulHeuristicResult_t verdict{};
    const cublasStatus_t status =
        cublasLtMatmulAlgoCheck(handle_, &operation, &a, &b, &result, &result, &other.choice_.algo, &verdict);
    if (status != CUBLAS_STATUS_SUCCESS || verdict.workspaceSize > other.workspace_size()) {
        return false;
    }
    choice_ = other.choice_;
    return true;
}

void BlasCall::run(const Addresses& at, Queue& queue) const {
    const void* bias = has_bias(problem_) ? at.inputs[2] : nullptr;
    const void* residual = problem_.has_residual ? at.inputs[3] : at.output;
    void* workspace = workspace_size() > 0 ? workspace_in(at.scratch) : nullptr;
    const std::array identity{serial_,           word_of(at.inputs[0]), word_of(at.inputs[1]), word_of(bias),
                              word_of(residual), word_of(at.output),    word_of(workspace)};
    queue.call(identity, [&](cudaStream_t stream) {
        Descriptors described = descriptors(bias);
        const float alpha = 1;
        const float beta = problem_.has_residual ? 1 : 0;
        check_blas(cublasLtMatmul(handle_, &described.operation, &alpha, at.inputs[1], &described.a, at.inputs[0],
                                  &described.b, &beta, residual, &described.result, at.output, &described.result,
                                  &choice_.algo, workspace, workspace_size(), stream),
                   "multiply");
    });
}

BlasAlgorithms::BlasAlgorithms(int device) : device_(device), known_(kMaxRecentCalls) {}

std::shared_ptr<const BlasCall> BlasAlgorithms::find(const BlasProblem& problem, const BlasCall* similar) {
    std::unique_lock lock(mutex_);
    if (const auto* known = known_.find(problem)) {
        return *known;
    }
    const DeviceScope scope(device_);
    auto call = std::make_shared<BlasCall>(handle(), problem);
    lock.unlock();
    const bool is_found = (similar != nullptr && call->adopt_algorithm(*similar)) || call->choose_algorithm();
    lock.lock();
    return known_.remember(problem, is_found ? std::move(call) : nullptr);
}

cublasLtHandle_t BlasAlgorithms::handle() {
    if (handle_ == nullptr) {
        cublasLtHandle_t created = nullptr;
        check_blas(cublasLtCreate(&created), "start");
        handle_.reset(created, cublasLtDestroy);
    }
    return handle_.get();
}

}  // namespace sardonyx::cuda
