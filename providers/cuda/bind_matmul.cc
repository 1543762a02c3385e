#include "graph/ops/products/matmul.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/gemm/products.h"
#include "providers/cuda/product_operands.h"

namespace sardonyx::cuda {
namespace {

Kernel bind_float_matmul(const BindRequest& request) {
    constexpr Access kOperand = for_library(kAnyStrides);
    const auto plan = [&blas = request.device.blas()](const Signature& signature) {
        const Geometry& right = signature.inputs[1];
        const bool transposed = matmul_parameters(signature.node).transposes_weights;
        return multiply(blas, signature.inputs[0], transposed ? right.transposed(Shape{1, 0}) : right,
                        epilogue_of(signature, 0), signature.output);
    };
    return kernel_of({kOperand, kOperand, for_library(kRowMajor), kOperand}, kRowMajor, plan);
}

Kernel bind_matmul(const BindRequest& request) {
    return product_form(request.node).has_blocks() ? bind_block_product(request) : bind_float_matmul(request);
}

const char* unsupported_matmul(const Node& node) {
    return product_form(node).weights == WeightFormat::kBlocks ? unsupported_block_product(node)
                                                               : unsupported_form(node);
}

}  // namespace

std::vector<KernelEntry> matmul_entries() {
    return {{"MatMul", bind_matmul, is_device_float, unsupported_matmul}};
}

}  // namespace sardonyx::cuda
