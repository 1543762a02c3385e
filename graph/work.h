#pragma once

#include "graph/inference.h"

namespace sardonyx {

/// What a call has to do, whichever kernel does it. Both are estimates.
struct Work {
    double operations = 0;  ///< A multiply-add counts as two. An operator without products counts one for each element.
    double bytes = 0;       ///< Read and written, once each.
};

/// For a call in a plan, which knows every shape.
Work estimate_work(const Inference& call);

// For `Operator::operations`.
double matmul_operations(const Inference& call);
double convolution_operations(const Inference& call);
double transposed_convolution_operations(const Inference& call);
double recurrent_step_operations(const Inference& call);

}  // namespace sardonyx
