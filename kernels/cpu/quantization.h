#pragma once

#include "core/thread_pool.h"
#include "kernels/cpu/row_functions.h"

// Linear quantisation. The row functions take the data, its scales and its zero points, all as float32.

namespace sardonyx::cpu {

/// Divides in the float type `precision`. For an integer type it gives the codes as int32, and for a narrow float the
/// numbers that are yet to be rounded to it.
RowFunction quantization_rows(ElementType code_type, ElementType precision);

RowFunction dequantization_rows();

struct ByteQuantization {
    float scale;
    std::uint8_t zero_point;
};

/// Quantises to the uint8 codes that just cover the numbers and zero. `scratch` has `dynamic_quantization_scratch`.
ByteQuantization quantize_dynamically(const float* numbers, int64_t count, std::uint8_t* codes, std::byte* scratch,
                                      ThreadPool& pool);

size_t dynamic_quantization_scratch(int threads);

}  // namespace sardonyx::cpu
