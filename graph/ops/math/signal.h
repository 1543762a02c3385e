#pragma once

#include "graph/inference.h"

namespace sardonyx {

/// Of DFT and STFT.
struct FourierParameters {
    bool inverse = false;
    bool onesided = false;  ///< Whether the frequencies that are conjugates of others are left out.
};

inline auto fields_of(const FourierParameters& transform) {
    return fields({{"inverse", transform.inverse}, {"onesided", transform.onesided}});
}

struct CosineWindowParameters {
    std::vector<double> coefficients;
    bool periodic = true;
};

inline auto fields_of(const CosineWindowParameters& window) {
    return fields({{"coefficients", window.coefficients}, {"periodic", window.periodic}});
}

// What the inputs of a Fourier transform say, with their defaults. A plan knows them all.

std::optional<size_t> dft_axis(const Inference& call);
Dim dft_length(const Inference& call, size_t axis);
Dim stft_frame_length(const Inference& call);

}  // namespace sardonyx
