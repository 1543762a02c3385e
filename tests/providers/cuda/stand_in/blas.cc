// The calls of cuBLASLt that need a device. Descriptors are made and read by the real library.

#include <cublasLt.h>

// The primitives come before the device code that uses them.
#include "tests/providers/cuda/host_form/primitives.h"
//
#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "tests/providers/cuda/stand_in/stand_in.h"

namespace sardonyx::stand_in {
namespace {

constexpr size_t kWorkspaceSize = 1000;

template <typename Value, typename Getter, typename Descriptor, typename Name>
Value attribute(Getter getter, Descriptor descriptor, Name name) {
    Value value{};
    size_t written = 0;
    if (getter(descriptor, name, static_cast<void*>(&value), sizeof(value), &written) != CUBLAS_STATUS_SUCCESS) {
        std::abort();
    }
    return value;
}

/// Column-major matrices, seen after their transposition if they have one.
struct Matrices {
    void* data;
    ElementType type;
    int64_t count;
    int64_t stride;
    int64_t rows;
    int64_t columns;
    int64_t row_step = 1;
    int64_t column_step;
    bool is_valid;

    Matrices(const void* memory, cublasLtMatrixLayout_t layout, std::int32_t operation = CUBLAS_OP_N)
        : data(const_cast<void*>(memory)) {
        constexpr auto kGetter = cublasLtMatrixLayoutGetAttribute;
        const auto stored = attribute<std::uint32_t>(kGetter, layout, CUBLASLT_MATRIX_LAYOUT_TYPE);
        const ElementType narrow = stored == CUDA_R_16F ? ElementType::kFloat16 : ElementType::kBFloat16;
        type = stored == CUDA_R_32F ? ElementType::kFloat32 : narrow;
        count = attribute<std::int32_t>(kGetter, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
        stride = attribute<int64_t>(kGetter, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET);
        rows = attribute<int64_t>(kGetter, layout, CUBLASLT_MATRIX_LAYOUT_ROWS);
        columns = attribute<int64_t>(kGetter, layout, CUBLASLT_MATRIX_LAYOUT_COLS);
        column_step = attribute<int64_t>(kGetter, layout, CUBLASLT_MATRIX_LAYOUT_LD);
        is_valid = rows > 0 && column_step >= rows && reinterpret_cast<std::uintptr_t>(data) % 16 == 0;
        if (operation == CUBLAS_OP_T) {
            std::swap(rows, columns);
            std::swap(row_step, column_step);
        }
    }

    [[nodiscard]] int64_t offset(int64_t matrix, int64_t row, int64_t column) const {
        return matrix * stride + row * row_step + column * column_step;
    }

    float operator()(int64_t matrix, int64_t row, int64_t column) const {
        return cuda::load_float(type, data, offset(matrix, row, column));
    }
};

/// D = activation(alpha A B + beta C + bias), where the bias has an element for each row.
struct Product {
    Matrices a, b, c, d;
    float alpha;
    float beta;
    std::uint32_t epilogue;
    const void* bias;

    [[nodiscard]] bool is_valid() const {
        return a.is_valid && b.is_valid && c.is_valid && d.is_valid && a.columns == b.rows && a.rows == d.rows &&
               b.columns == d.columns && a.count == d.count && b.count == d.count &&
               (epilogue & CUBLASLT_EPILOGUE_RELU) == 0 &&  // On a GPU it may lose NaN.
               (bias != nullptr) == ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0);
    }

    void operator()() const {
        UnaryFunction activation;
        if ((epilogue & ~CUBLASLT_EPILOGUE_BIAS) > CUBLASLT_EPILOGUE_DEFAULT) {
            activation.kind = UnaryKind::kGeluTanh;
        }
        for (int64_t index = 0; stand_in_gpu.computes != 0 && index < d.count * d.rows * d.columns; ++index) {
            int64_t matrix = index;
            const int64_t row = cuda::take_coordinate(matrix, d.rows);
            const int64_t column = cuda::take_coordinate(matrix, d.columns);
            double sum = 0;
            for (int64_t step = 0; step < a.columns; ++step) {
                sum += a(matrix, row, step) * b(matrix, step, column);
            }
            sum = alpha * sum + (beta != 0 ? beta * c(matrix, row, column) : 0) +
                  (bias != nullptr ? cuda::load_float(d.type, bias, row) : 0);
            cuda::store_number(d.type, d.data, d.offset(matrix, row, column), cuda::apply_common(activation, sum));
        }
    }
};

template <typename Value>
Value setting(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t name) {
    return attribute<Value>(cublasLtMatmulDescGetAttribute, operation, name);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
    ++stand_in_gpu.live_objects;
    *handle = reinterpret_cast<cublasLtHandle_t>(&stand_in_gpu);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t /*handle*/) {
    --stand_in_gpu.live_objects;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatmulPreference_t, int, cublasLtMatmulHeuristicResult_t* results,
                                              int* count) {
    if (stand_in_gpu.has_epilogues == 0 &&
        setting<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE) != CUBLASLT_EPILOGUE_DEFAULT) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    *results = {.workspaceSize = kWorkspaceSize, .state = CUBLAS_STATUS_SUCCESS};
    *count = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t*, void* workspace,
                              size_t workspace_size, cudaStream_t stream) {
    const Product product{{a, a_layout, setting<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA)},
                          {b, b_layout, setting<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB)},
                          {c, c_layout},
                          {d, d_layout},
                          *static_cast<const float*>(alpha),
                          *static_cast<const float*>(beta),
                          setting<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE),
                          setting<const void*>(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER)};
    if (!product.is_valid() || workspace_size < kWorkspaceSize ||
        reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    ++stand_in_gpu.products;
    if (setting<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_COMPUTE_TYPE) == CUBLAS_COMPUTE_32F_FAST_TF32) {
        ++stand_in_gpu.tf32_products;
    }
    const bool is_queued = cudaMemsetAsync(workspace, 0xFF, workspace_size, stream) == cudaSuccess &&
                           enqueue(stream, product) == cudaSuccess;
    return is_queued ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace sardonyx::stand_in
