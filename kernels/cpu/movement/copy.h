#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"

// Moving elements by their size, whatever their type. The source need not be aligned.

namespace sardonyx::cpu {

/// The distances between the rows and between the columns of a matrix, in elements.
struct MatrixStrides {
    int64_t row;
    int64_t column;
};

void copy_matrix(size_t element_size, int64_t rows, int64_t columns, const void* source, MatrixStrides source_strides,
                 void* destination, MatrixStrides destination_strides);

/// A copy between two tensors of one shape, each with any strides.
class StridedCopy {
public:
    StridedCopy(const Geometry& source, const Geometry& destination);

    void run(const void* source, void* destination, ThreadPool& pool) const;

private:
    // The tensors are a stack of matrices, which are copied block by block.
    Geometry source_stack_;
    Geometry destination_stack_;
    MatrixStrides source_strides_{};
    MatrixStrides destination_strides_{};
    int64_t rows_ = 0;
    int64_t columns_ = 0;
    int64_t block_rows_ = 1;
    int64_t block_columns_ = 1;
    int64_t element_size_;
};

}  // namespace sardonyx::cpu
