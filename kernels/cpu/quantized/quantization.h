#pragma once

#include "core/threading/thread_pool.h"
#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/quantized/simd/integer_kernels.h"

// Linear quantisation. The row functions take the data, its scales and its zero points, all as float32.

namespace sardonyx::cpu {

/// Divides in the float type `precision`. For an integer type it gives the codes as int32, and for a narrow float the
/// numbers that are yet to be rounded to it.
RowFunction quantization_rows(ElementType code_type, ElementType precision);

RowFunction dequantization_rows();

// These three take only their data. Its scales and zero points are the same for all elements, and fixed.
RowFunction byte_quantization_rows(const ByteCoding& coding);
RowFunction byte_arithmetic_rows(BinaryKind kind, const std::array<ByteCoding, 3>& codings);
RowFunction byte_lookup_rows(ElementType input_type, ElementType output_type,
                             const std::array<std::uint8_t, 256>& table);

struct ByteQuantization {
    float scale;
    std::uint8_t zero_point;
};

/// Quantises to the uint8 codes that just cover the numbers and zero. `scratch` has `dynamic_quantization_scratch`.
ByteQuantization quantize_dynamically(const float* numbers, int64_t count, std::uint8_t* codes, std::byte* scratch,
                                      ThreadPool& pool);

size_t dynamic_quantization_scratch(int threads);

}  // namespace sardonyx::cpu
