#pragma once

#include "core/tensor/shape.h"

namespace sardonyx {

/// Where the samples of a matrix of signals lie. Signals may overlap, as the frames of a recording do.
struct SignalLayout {
    int64_t row_stride;
    int64_t column_stride;
    int64_t sample_stride;
    int64_t samples;
    bool is_complex;  ///< Whether an imaginary part follows each real one.
};

struct FourierTask {
    int64_t rows;
    int64_t columns;

    /// An input signal is cut to this, or padded with zeros. An output holds the first bins.
    int64_t length;
    SignalLayout input;
    SignalLayout output;

    /// An inverse with a real output reads half of a spectrum, and takes the rest to be its conjugate.
    bool inverse = false;
};

}  // namespace sardonyx
