#include <cstring>

#include "graph/ops/products/matmul.h"
#include "kernels/cuda/conv/convolution.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/gemm/products.h"
#include "kernels/cuda/gemm/split_product.h"
#include "providers/cuda/product_operands.h"

namespace sardonyx::cuda {
namespace {

/// Float32 weights on the device, laid out for splitting. Few rows read the columns, and so do results that the pieces
/// leave in doubt.
struct SplitWeights {
    const float* columns;
    const std::byte* pieces;  ///< Null if they are only ever split in registers.
};

/// A constant matrix of float32, which need not be aligned, as [columns, depth].
struct WeightColumns {
    const Tensor& tensor;
    bool is_transposed;
    int64_t depth = tensor.shape()[is_transposed ? 1 : 0];
    int64_t count = tensor.shape()[is_transposed ? 0 : 1];

    /// Calls `visit(index, elements)` for each. So many are read together that they fill a line of the cache.
    void for_each(ThreadPool& pool, FunctionRef<void(int64_t, std::span<const float>)> visit) const {
        constexpr int64_t kGroup = 16;
        constexpr int64_t kCyclesPerWeight = 20;
        const auto* bytes = static_cast<const std::byte*>(tensor.data());
        pool.parallel_for(ceil_divide(count, kGroup), kGroup * depth * kCyclesPerWeight, [&](WorkRange range) {
            std::vector<float> group(kGroup * depth);
            for (int64_t first = range.begin * kGroup; first < std::min(range.end * kGroup, count); first += kGroup) {
                const int64_t width = std::min(kGroup, count - first);
                read(bytes, first, width, group.data());
                for (int64_t column = 0; column < width; ++column) {
                    visit(first + column, std::span(group).subspan(column * depth, depth));
                }
            }
        });
    }

    void read(const std::byte* bytes, int64_t first, int64_t width, float* to) const {
        if (is_transposed) {
            std::memcpy(to, bytes + first * depth * sizeof(float), width * depth * sizeof(float));
            return;
        }
        for (int64_t step = 0; step < depth; ++step) {
            for (int64_t column = 0; column < width; ++column) {
                std::memcpy(to + column * depth + step, bytes + (step * count + first + column) * sizeof(float),
                            sizeof(float));
            }
        }
    }
};

/// Very many, unless the model fixes them.
int64_t most_rows(const Facts& data) {
    constexpr int64_t kMany = 1 << 20;
    if (!data.shape || data.shape->empty()) {
        return kMany;
    }
    const Dim rows = product(data.shape->slice(0, data.shape->size() - 1));
    return rows.is_constant() ? row_bucket(rows.value()) : kMany;
}

std::optional<SplitWeights> split_weights(const BindRequest& request) {
    const Edge& weights = *request.node.input(kWeightsInput);
    if (request.packer == nullptr || !weights.is_constant() || weights.facts.type != ElementType::kFloat32 ||
        weights.facts.rank() != 2 || weights.constant().byte_size() == 0) {
        return std::nullopt;
    }
    const WeightColumns columns{weights.constant(), matmul_parameters(request.node).transposes_weights};
    const size_t size = split_weights_size(columns.depth, columns.count);
    SplitPolicy& policy = request.device.blas().split_policy();
    const int64_t rows = most_rows(request.node.input(0)->facts);
    const bool has_pieces = policy.splits(rows, columns.depth, columns.count, true) && policy.admit_pieces(size);
    if (!has_pieces && !suits_registers(policy, rows, columns.depth, columns.count, true)) {
        return std::nullopt;
    }
    const auto transpose = [&](float* packed, ThreadPool& pool) {
        columns.for_each(pool, [&](int64_t index, std::span<const float> elements) {
            std::ranges::copy(elements, packed + index * columns.depth);
        });
    };
    const auto split = [&](std::byte* pieces, ThreadPool& pool) {
        columns.for_each(pool, [&](int64_t index, std::span<const float> elements) {
            split_weight_column(elements, index, columns.count, pieces);
        });
    };
    WeightPacker& packer = *request.packer;
    const float* plain = columns.is_transposed
                             ? static_cast<const float*>(packer.stored(weights.constant()).data())
                             : packer.packed<float>(weights, "columns", columns.depth * columns.count, transpose);
    if (!has_pieces) {
        return SplitWeights{plain, nullptr};
    }
    const char* form = columns.is_transposed ? "split rows" : "split columns";
    return SplitWeights{plain, packer.packed<std::byte>(weights, form, static_cast<int64_t>(size), split)};
}

Job plan_product(CudaDevice& device, const Signature& signature, const Geometry& right, const std::byte* pieces) {
    const DeviceTraits& traits = device.settings().traits;
    const Geometry& left = signature.inputs[0];
    const Epilogue epilogue = epilogue_of(signature, 0);
    std::optional<Job> fused;
    if (pieces == nullptr) {
        fused = multiply_shallow(traits, left, right, epilogue, signature.output);
    }
    if (!fused) {
        fused = multiply_in_registers(traits, device.blas().split_policy(), left, right, epilogue, signature.output,
                                      pieces != nullptr);
    }
    return fused ? std::move(*fused) : multiply(device.blas(), left, right, epilogue, signature.output, pieces);
}

Job plan_float_matmul(CudaDevice& device, const std::optional<SplitWeights>& split, const Signature& signature) {
    const Geometry& weights = signature.inputs[kWeightsInput];
    const Geometry right =
        matmul_parameters(signature.node).transposes_weights ? weights.transposed(Shape{1, 0}) : weights;
    if (!split) {
        return plan_product(device, signature, right, nullptr);
    }
    const Geometry columns{right.type, right.shape, {1, right.shape[0]}};
    return with_weights_at(split->columns, plan_product(device, signature, columns, split->pieces));
}

Kernel bind_float_matmul(const BindRequest& request) {
    constexpr Access kOperand = for_library(kAnyStrides);
    const std::optional<SplitWeights> split = split_weights(request);
    return kernel_of({kOperand, split ? kUnread : kOperand, for_library(kRowMajor), kOperand}, kRowMajor,
                     std::bind_front(plan_float_matmul, std::ref(request.device), split));
}

Kernel bind_matmul(const BindRequest& request) {
    return product_form(request.node).has_blocks() ? bind_block_product(request) : bind_float_matmul(request);
}

const char* unsupported_matmul(const Node& node) {
    return product_form(node).has_blocks() ? unsupported_block_product(node) : unsupported_form(node);
}

}  // namespace

std::vector<KernelEntry> matmul_entries() {
    return {{"MatMul", bind_matmul, is_device_float, unsupported_matmul}, block_gather_entry()};
}

}  // namespace sardonyx::cuda
