#pragma once

#include <optional>

#include "core/function_ref.h"
#include "core/tensor/geometry.h"
#include "kernels/common/functions.h"
#include "kernels/cuda/job.h"

namespace sardonyx::cuda {

/// Libraries are told that every operand of a product starts at a multiple of so many bytes.
inline constexpr int64_t kOperandAlignment = 16;

/// activation(product + bias + residual) * gate, where inputs 0 and 1 are the factors, 2 the bias, and 3 the residual
/// or the gate.
struct Epilogue {
    std::optional<Geometry> bias;  ///< Dense, and shaped so that it broadcasts to the product.
    std::optional<Geometry> residual;
    UnaryFunction activation;
    std::optional<Geometry> gate;

    [[nodiscard]] bool is_empty() const {
        return !bias && !residual && !gate && activation.kind == UnaryKind::kIdentity;
    }
};

/// A way to compute a product, or nothing if it cannot apply that epilogue, which has no gate, and whose residual
/// lies like the product.
using ProductPlanner = FunctionRef<std::optional<Job>(const Epilogue&)>;

/// The product with its epilogue fused or, failing that, in one further pass. Nothing if there is no way even then.
std::optional<Job> plan_with_epilogue(const Geometry& product, const Epilogue& epilogue, const Geometry& output,
                                      ProductPlanner plan);

/// Runs `preparation` first, into scratch memory of the given size, which `job` then reads as its input `index`.
Job with_prepared_input(Job job, size_t index, const Job& preparation, size_t size);

}  // namespace sardonyx::cuda
