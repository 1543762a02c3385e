#pragma once

#include "core/tensor/geometry.h"
#include "kernels/cuda/job.h"

// Between real numbers and codes. Unless it says otherwise, a job's inputs are the data, its scales and its zero
// points.

namespace sardonyx::cuda {

/// Integers of up to 16 bits, and the two floats of 8 bits that NVIDIA's GPUs know.
bool is_device_code(ElementType type);

/// Whether the next two take these types.
bool converts_uniformly(ElementType numbers, ElementType scale, ElementType codes);

// With one scale and one zero point, for any strides. Division is in float32.
Job quantize_uniformly(const Geometry& numbers, ElementType scale, const Geometry& codes);
Job dequantize_uniformly(const Geometry& codes, ElementType scale, const Geometry& numbers);

/// Any QuantizeLinear or DequantizeLinear of row-major tensors. Numbers and scales are floats of up to 32 bits or
/// int32, and so may be the codes that are read.
struct LinearConversion {
    Geometry input;
    Geometry scales;
    Geometry zero_points;
    ElementType output_type;
    int64_t axis;
    int64_t block_size;
    ElementType precision;  ///< Of the division.
    bool saturates;         ///< For codes that are floats.
};

Job quantize(const LinearConversion& conversion);
Job dequantize(const LinearConversion& conversion);

/// Quantises dense float32 to the uint8 codes that just cover it and zero. The further outputs, if they are wanted, are
/// the scale and the zero point.
Job quantize_dynamically(int64_t count);

}  // namespace sardonyx::cuda
