#pragma once

#include "kernels/common/fourier_task.h"
#include "kernels/cuda/job.h"
#include "sardonyx/element_type.h"

namespace sardonyx::cuda {

/// Transforms signals of floats, of any length. With a window, input 2 has a weight for each sample. A signal with
/// NaN or an infinity gives NaN throughout.
Job fourier_transform(const FourierTask& task, ElementType type, bool has_window);

}  // namespace sardonyx::cuda
