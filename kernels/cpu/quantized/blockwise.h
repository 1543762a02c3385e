#pragma once

#include <span>

#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/formats/number_streams.h"

// Quantising and dequantising row-major tensors of any number type, whose scales and zero points may each cover a
// block of elements.

namespace sardonyx::cpu {

/// Gives the scale or the zero point of each element of a tensor.
class ParameterReader {
public:
    /// `parameters` has the tensor's rank, which is at least one, and a stride of zero where it repeats. Along `axis`,
    /// one of its elements serves `block_size` of the tensor's.
    ParameterReader(const Shape& tensor, const Geometry& parameters, size_t axis, int64_t block_size);

    void read(const void* parameters, int64_t first, int64_t count, float* numbers) const;

private:
    [[nodiscard]] int64_t offset_of(int64_t element) const;

    NumberReader reader_;
    Shape shape_;
    Strides strides_;
    size_t axis_;
    int64_t block_size_;
};

class Blockwise {
public:
    struct Tensors {
        const void* data;
        const void* scales;
        const void* zero_points;
        void* output;
    };

    /// `function` takes the three inputs as float32.
    Blockwise(RowFunction function, ElementType data_type, const ParameterReader& scales,
              const ParameterReader& zero_points, const NumberWriter& output);

    /// Converts the first `count` elements.
    void run(const Tensors& tensors, int64_t count, ThreadPool& pool) const;

    /// Converts only the slices of the data that a Gather along `axis` picks. Throws for an index out of range.
    void gather(const Tensors& tensors, const Shape& shape, size_t axis, std::span<const int64_t> indices,
                ThreadPool& pool) const;

private:
    void convert(const Tensors& tensors, int64_t first, int64_t count, int64_t first_output) const;

    RowFunction function_;
    NumberReader data_;
    ParameterReader scales_;
    ParameterReader zero_points_;
    NumberWriter output_;
};

}  // namespace sardonyx::cpu
