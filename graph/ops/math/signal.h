#pragma once

#include "graph/inference.h"

// The parameters of Fourier transforms, with their defaults. A plan knows them all.

namespace sardonyx {

std::optional<size_t> dft_axis(const Inference& call);
Dim dft_length(const Inference& call, size_t axis);
Dim stft_frame_length(const Inference& call);

}  // namespace sardonyx
