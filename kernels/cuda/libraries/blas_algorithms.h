#pragma once

#include <cublasLt.h>

#include <compare>
#include <memory>
#include <mutex>

#include "kernels/cuda/libraries/choice_cache.h"
#include "kernels/cuda/queue.h"
#include "sardonyx/element_type.h"

// cuBLAS is column-major, and a row-major matrix is its own transpose there. So it is asked for the transposed product:
// its A is our right operand, its B our left one, and its columns are our rows.

namespace sardonyx::cuda {

/// A stack of matrices as cuBLAS sees its memory.
struct StoredMatrices {
    ElementType type;
    int64_t count;
    int64_t stride;  ///< Zero for a single matrix.
    int64_t rows;
    int64_t columns;
    int64_t leading_dimension;
    cublasOperation_t operation;  ///< What makes it the transpose of ours.

    auto operator<=>(const StoredMatrices&) const = default;
};

/// All that the choice of an algorithm depends on.
struct BlasProblem {
    /// What NVIDIA recommends for its largest devices.
    static constexpr size_t kUsualWorkspaceLimit = 32 << 20;

    StoredMatrices a;
    StoredMatrices b;
    StoredMatrices result;
    cublasComputeType_t compute_type = CUBLAS_COMPUTE_32F;
    cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    bool has_residual = false;
    size_t workspace_limit = kUsualWorkspaceLimit;

    /// Of our left operand, which must not be transposed.
    [[nodiscard]] BlasProblem with_rows(int64_t rows) const;

    auto operator<=>(const BlasProblem&) const = default;
};

/// A problem with its descriptors and its algorithm.
class BlasCall {
public:
    BlasCall(cublasLtHandle_t handle, const BlasProblem& problem);

    /// Takes the first algorithm that the heuristic names, if there is any.
    bool choose_algorithm();

    /// Takes that of another call, if the library finds it fit for this problem.
    bool adopt_algorithm(const BlasCall& other);

    [[nodiscard]] const BlasProblem& problem() const { return problem_; }
    [[nodiscard]] size_t workspace_size() const { return choice_.workspaceSize; }

    /// The inputs are our left and right factors, the bias and the residual. The workspace is the scratch memory.
    void run(const Addresses& at, Queue& queue) const;

private:
    /// The library takes no pointer to a constant descriptor, so each call works on a copy.
    struct Descriptors {
        cublasLtMatmulDescOpaque_t operation;
        cublasLtMatrixLayoutOpaque_t a;
        cublasLtMatrixLayoutOpaque_t b;
        cublasLtMatrixLayoutOpaque_t result;
    };

    [[nodiscard]] Descriptors descriptors(const void* bias) const;

    cublasLtHandle_t handle_;
    BlasProblem problem_;
    Descriptors descriptors_;
    cublasLtMatmulHeuristicResult_t choice_{};
    std::uint64_t serial_ = new_serial();
};

/// The calls that were needed most recently. Any thread may use it.
class BlasAlgorithms {
public:
    explicit BlasAlgorithms(int device);

    /// Null if the library has no algorithm. That of `similar` is tried before the heuristic, which takes much longer.
    std::shared_ptr<const BlasCall> find(const BlasProblem& problem, const BlasCall* similar = nullptr);

private:
    cublasLtHandle_t handle();

    int device_;
    std::mutex mutex_;
    std::shared_ptr<cublasLtContext> handle_;  // Made on first use, because that takes long.
    ChoiceCache<BlasProblem, std::shared_ptr<const BlasCall>> known_;
};

}  // namespace sardonyx::cuda
