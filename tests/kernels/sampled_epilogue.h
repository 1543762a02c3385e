#pragma once

#include "kernels/cpu/gemm/gemm.h"
#include "tests/kernels/guarded_array.h"
#include "tests/kernels/reference.h"

namespace sardonyx::cpu {

/// Any combination of a bias, a residual and an activation.
class SampledEpilogue {
public:
    SampledEpilogue(Sampler& sampler, const Geometry& output, int64_t columns, bool may_overwrite_residual)
        : bias_(dense({columns}), sampler),
          residual_(output, sampler),
          has_bias_(sampler.coin()),
          has_residual_(sampler.coin()),
          is_in_place_(has_residual_ && may_overwrite_residual && sampler.coin()),
          activation_(sampler.one_of<UnaryFunction>({{UnaryKind::kIdentity},
                                                     {UnaryKind::kRelu},
                                                     {UnaryKind::kClamp, -0.5F, 2},
                                                     {UnaryKind::kHardSwish},
                                                     {UnaryKind::kSwish, 1},
                                                     {UnaryKind::kGelu}})) {}

    /// What the output element with this row-major index should become.
    [[nodiscard]] double finish(double product, int64_t index, int64_t column) const {
        const double sum = product + (has_bias_ ? bias_[column] : 0) + (has_residual_ ? residual_[index] : 0);
        return reference_value(activation_, sum);
    }

    /// Puts the residual into the output if it is to be overwritten.
    [[nodiscard]] Epilogue prepare(const GuardedArray& output) const {
        Epilogue epilogue{has_bias_ ? bias_.data() : nullptr, has_residual_ ? residual_.data() : nullptr, activation_};
        if (is_in_place_) {
            output.copy_from(residual_);
            epilogue.residual = output.data();
        }
        return epilogue;
    }

private:
    GuardedArray bias_;
    GuardedArray residual_;
    bool has_bias_;
    bool has_residual_;
    bool is_in_place_;
    UnaryFunction activation_;
};

}  // namespace sardonyx::cpu
