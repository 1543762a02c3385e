#pragma once

#include <oneapi/dnnl/dnnl.hpp>
#include <optional>

#include "kernels/common/elementwise_program.h"

namespace sardonyx::onednn {

/// Nothing if oneDNN cannot express the epilogue. The residual is expected in the output's place, and is left out
/// unless `has_residual`.
std::optional<dnnl::post_ops> post_ops_of(const ElementwiseProgram& epilogue, bool has_residual = true);

}  // namespace sardonyx::onednn
