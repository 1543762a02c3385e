#pragma once

#include "kernels/cpu/conv/convolution.h"
#include "kernels/cpu/gemm/matmul.h"

// Products in the types that have no packed kernel, and float32 on request. Operands are dense, and outputs row-major.

namespace sardonyx::cpu {

/// For float32, float64, int64 and uint64. Each matrix is row-major, except that the right ones may be transposed.
void multiply_unpacked(const MatrixStacks& stacks, const void* left, const void* right, void* output, ThreadPool& pool);

/// The squared distance from each row on the left to each column on the right, in float32 or float64.
void measure_distances(const MatrixStacks& stacks, const void* left, const void* right, void* output, ThreadPool& pool);

/// The bias may be null.
void convolve_doubles(const ConvolutionShape& shape, const double* input, const double* weights, const double* bias,
                      double* output, ThreadPool& pool);

}  // namespace sardonyx::cpu
