#pragma once

#include "graph/inference.h"
#include "kernels/common/fourier_task.h"

namespace sardonyx {

// What a DFT or an STFT in a plan asks of a kernel, for a row-major input of that shape.

FourierTask dft_task(const Inference& call, const Shape& shape);
FourierTask stft_task(const Inference& call, const Shape& shape);

}  // namespace sardonyx
