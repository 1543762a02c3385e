// The calls of cuBLASLt that need a device. Descriptors are made and read by the real library.

#include <cublasLt.h>

#include <numeric>
#include <vector>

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

    /// One matrix, row after row or column after column.
    [[nodiscard]] std::vector<double> lines(int64_t matrix, bool are_rows) const {
        std::vector<double> elements(rows * columns);
        for (int64_t row = 0; row < rows; ++row) {
            for (int64_t column = 0; column < columns; ++column) {
                elements[are_rows ? row * columns + column : column * rows + row] = (*this)(matrix, row, column);
            }
        }
        return elements;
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
               b.columns == d.columns && a.count == d.count && b.count == d.count && a.type == b.type &&
               (epilogue & CUBLASLT_EPILOGUE_RELU) == 0 &&  // On a GPU it may lose NaN.
               (bias != nullptr) == ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0);
    }

    void operator()() const {
        UnaryFunction activation;
        if ((epilogue & ~CUBLASLT_EPILOGUE_BIAS) > CUBLASLT_EPILOGUE_DEFAULT) {
            activation.kind = UnaryKind::kGeluTanh;
        }
        std::vector<double> terms(a.columns);
        for (int64_t matrix = 0; stand_in_gpu.computes != 0 && matrix < d.count; ++matrix) {
            const std::vector<double> rows = a.lines(matrix, true);
            const std::vector<double> columns = b.lines(matrix, false);
            for (int64_t index = 0; index < d.rows * d.columns; ++index) {
                int64_t column = index;
                const int64_t row = cuda::take_coordinate(column, d.rows);
                const double* left = &rows[row * a.columns];
                std::transform(left, left + a.columns, &columns[column * a.columns], terms.begin(), std::multiplies());
                const double sum = alpha * add_up(terms) + (beta != 0 ? beta * c(matrix, row, column) : 0) +
                                   (bias != nullptr ? cuda::load_float(d.type, bias, row) : 0);
                cuda::store_number(d.type, d.data, d.offset(matrix, row, column), cuda::apply_common(activation, sum));
            }
        }
    }

    [[nodiscard]] bool widens() const { return a.type != d.type; }

    /// How tensor cores round shows only in sums that stay in float32.
    [[nodiscard]] double add_up(std::span<const double> terms) const {
        return widens() ? host_form::add_on_tensor_cores(0, terms, false) : std::reduce(terms.begin(), terms.end());
    }
};

/// An algorithm remembers the columns of the result that it was chosen for, which are the provider's rows.
std::uint64_t columns_of(cublasLtMatrixLayout_t layout) {
    return attribute<std::uint64_t>(cublasLtMatrixLayoutGetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_COLS);
}

bool serves(const cublasLtMatmulAlgo_t& algorithm, cublasLtMatrixLayout_t result) {
    return stand_in_gpu.has_strict_algorithms == 0 || algorithm.data[0] == columns_of(result);
}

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
                                              cublasLtMatrixLayout_t, cublasLtMatrixLayout_t,
                                              cublasLtMatrixLayout_t d_layout, cublasLtMatmulPreference_t, int,
                                              cublasLtMatmulHeuristicResult_t* results, int* count) {
    const GpuLock lock = lock_gpu();
    ++stand_in_gpu.algorithm_searches;
    if (stand_in_gpu.has_epilogues == 0 &&
        setting<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE) != CUBLASLT_EPILOGUE_DEFAULT) {
        return CUBLAS_STATUS_NOT_SUPPORTED;
    }
    *results = {.algo = {{columns_of(d_layout)}}, .workspaceSize = kWorkspaceSize, .state = CUBLAS_STATUS_SUCCESS};
    *count = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulAlgoCheck(cublasLtHandle_t, cublasLtMatmulDesc_t, cublasLtMatrixLayout_t,
                                       cublasLtMatrixLayout_t, cublasLtMatrixLayout_t, cublasLtMatrixLayout_t d_layout,
                                       const cublasLtMatmulAlgo_t* algorithm, cublasLtMatmulHeuristicResult_t* result) {
    result->workspaceSize = kWorkspaceSize;
    result->state = serves(*algorithm, d_layout) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_NOT_SUPPORTED;
    return result->state;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              size_t workspace_size, cudaStream_t stream) {
    const Product product{{a, a_layout, setting<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSA)},
                          {b, b_layout, setting<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_TRANSB)},
                          {c, c_layout},
                          {d, d_layout},
                          *static_cast<const float*>(alpha),
                          *static_cast<const float*>(beta),
                          setting<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE),
                          setting<const void*>(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER)};
    if (!product.is_valid() || !serves(*algorithm, d_layout) || workspace_size < kWorkspaceSize ||
        reinterpret_cast<std::uintptr_t>(workspace) % 256 != 0) {
        return CUBLAS_STATUS_INVALID_VALUE;
    }
    const GpuLock lock = lock_gpu();
    ++stand_in_gpu.products;
    stand_in_gpu.split_products += product.widens() ? 1 : 0;
    stand_in_gpu.product_rows = product.d.columns;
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
