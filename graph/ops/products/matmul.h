#pragma once

#include "graph/ops/products/product_form.h"
#include "kernels/common/block_format.h"

namespace sardonyx {

constexpr auto names_of(Codebook /*codebook*/) {
    return names({"linear", "fp4", "nf4"});
}

inline auto fields_of(const BlockFormat& blocks) {
    return fields({{"K", blocks.depth},
                   {"N", blocks.columns},
                   {"bits", blocks.bits},
                   {"block_size", blocks.block_size},
                   {"codebook", blocks.codebook},
                   {"scale_type", blocks.scale_type},
                   {"zero_point_type", blocks.zero_point_type}});
}

struct MatMulParameters {
    ProductForm form;

    /// Whether the weights are a matrix that is stored transposed. It saves making a copy of every weight of a Gemm.
    bool transposes_weights = false;

    // Only for weights in blocks.
    BlockFormat blocks;
    bool may_quantize_data = false;  ///< To int8, which the file allows with `accuracy_level=4`.
};

inline auto fields_of(const MatMulParameters& matmul) {
    return fields({{"weights", matmul.form.weights},
                   {"epilogue", matmul.form.epilogue},
                   {"transposes_weights", matmul.transposes_weights},
                   {"blocks", matmul.blocks},
                   {"may_quantize_data", matmul.may_quantize_data}});
}

inline const MatMulParameters& matmul_parameters(const Node& node) {
    return node.parameters.as<MatMulParameters>();
}

struct GroupedMatMulParameters {
    bool transposes_weights = false;
};

inline auto fields_of(const GroupedMatMulParameters& grouped) {
    return fields({{"transB", grouped.transposes_weights}});
}

/// Of GroupedBlockMatMul, whose matrices are each in a linear `BlockFormat` with no padding.
struct GroupedBlocksParameters {
    int64_t bits = 4;
    int64_t block_size = 32;
    bool may_quantize_data = false;
};

inline auto fields_of(const GroupedBlocksParameters& blocks) {
    return fields(
        {{"bits", blocks.bits}, {"block_size", blocks.block_size}, {"may_quantize_data", blocks.may_quantize_data}});
}

}  // namespace sardonyx
