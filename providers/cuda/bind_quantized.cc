#include "graph/ops/products/matmul.h"
#include "kernels/cuda/quantized/block_products.h"
#include "providers/cuda/product_operands.h"

namespace sardonyx::cuda {

Kernel bind_block_product(const BindRequest& request) {
    return kernel_of(
        {for_library(kRowMajor)}, kRowMajor,
        [format = matmul_parameters(request.node).blocks, &blas = request.device.blas()](const Signature& signature) {
            return multiply_by_blocks(blas, format, signature.has(kBiasInput), signature.output);
        });
}

const char* unsupported_block_product(const Node& node) {
    if (matmul_parameters(node).blocks.codebook != Codebook::kLinear) {
        return "with a table of codes";
    }
    if (node.input(kBlockIndicesInput) != nullptr) {
        return "with group indices";
    }
    const auto is_double = [](const Edge* input) {
        return input != nullptr && input->facts.type == ElementType::kFloat64;
    };
    return std::ranges::any_of(node.inputs(), is_double) ? "with scales or zero points of double" : nullptr;
}

}  // namespace sardonyx::cuda
