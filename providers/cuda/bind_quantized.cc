// Products and gathers whose weights are quantised in blocks.

#include <algorithm>

#include "core/tensor/narrow_types.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/quantized/quantization.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/quantized/block_gather.h"
#include "kernels/cuda/quantized/block_products.h"
#include "providers/cuda/product_operands.h"

namespace sardonyx::cuda {
namespace {

bool are_valid_groups(const Edge& indices, const BlockFormat& format) {
    const int64_t blocks = ceil_divide(format.depth, format.block_size);
    return indices.is_constant() && std::ranges::all_of(to_integers(indices.constant()),
                                                        [&](int64_t group) { return group >= 0 && group < blocks; });
}

Job plan_block_gather(const Signature& signature) {
    const auto& gather = signature.node.parameters.as<GatherBlocksParameters>();
    const auto unpacked = [&](const Geometry& stored) {
        if (stored.type != ElementType::kUInt8) {
            return stored;
        }
        Shape shape = stored.shape;
        shape.back() *= 8 / gather.bits;
        return Geometry::dense(unsigned_code_type(gather.bits), shape);
    };
    const size_t rank = signature.inputs[0].rank();
    return gather_blocks({.codes = unpacked(signature.inputs[0]),
                          .picks = signature.inputs[1].element_count(),
                          .scales = signature.inputs[2],
                          .zero_points = unpacked(signature.inputs[3]),
                          .gather_axis = normalize_axis(gather.gather_axis, rank),
                          .block_axis = normalize_axis(gather.quantize_axis, rank),
                          .block_size = gather.block_size});
}

const char* unsupported_block_gather(const Node& node) {
    if (is_narrow_float(node.input(0)->facts.type)) {
        return "with codes that are floats";
    }
    return is_device_float(node.output()->facts.type) ? nullptr : "with scales of that type";
}

}  // namespace

Kernel bind_block_product(const BindRequest& request) {
    const Node& node = request.node;
    const auto is_fixed = [&](size_t input) {
        return node.input(input) == nullptr || node.input(input)->is_constant();
    };
    const BlockWeights weights{
        .format = matmul_parameters(node).blocks,
        .has_groups = node.input(kBlockIndicesInput) != nullptr,
        .are_constant = is_fixed(kWeightsInput) && is_fixed(kScalesInput) && is_fixed(kWeightZeroPointsInput),
        .may_quantize_data = matmul_parameters(node).may_quantize_data};
    constexpr Access kDense = for_library(kRowMajor);
    return kernel_of({kDense, kDense, kDense, for_library(kAnyStrides), kDense}, kRowMajor,
                     [weights, &blas = request.device.blas()](const Signature& signature) {
                         return multiply_by_blocks(blas, signature.inputs[0], weights, epilogue_of(signature, 0),
                                                   signature.output);
                     });
}

const char* unsupported_block_product(const Node& node) {
    const MatMulParameters& matmul = matmul_parameters(node);
    if (matmul.blocks.codebook != Codebook::kLinear) {
        return "with a table of codes";
    }
    if (const Edge* groups = node.input(kBlockIndicesInput); groups && !are_valid_groups(*groups, matmul.blocks)) {
        return "with group indices that are not constant, or out of range";
    }
    if (!can_apply(matmul.form.epilogue)) {
        return "with that epilogue";
    }
    const auto is_double = [](const Edge* input) {
        return input != nullptr && input->facts.type == ElementType::kFloat64;
    };
    return std::ranges::any_of(node.inputs(), is_double) ? "with scales or zero points of double" : nullptr;
}

KernelEntry block_gather_entry() {
    return {"GatherBlockQuantized", kernel_of({kRowMajor}, kRowMajor, plan_block_gather),
            [](ElementType /*type*/) { return true; }, unsupported_block_gather};
}

}  // namespace sardonyx::cuda
