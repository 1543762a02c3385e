#include "kernels/cpu/quantized/blockwise.h"

#include <algorithm>

#include "core/fail.h"
#include "core/rounding.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerElement = 4;

}  // namespace

ParameterReader::ParameterReader(const Shape& tensor, const Geometry& parameters, size_t axis, int64_t block_size)
    : reader_(parameters.type), shape_(tensor), strides_(parameters.strides), axis_(axis), block_size_(block_size) {
    // Trailing axes along which the parameter repeats make one long run.
    const auto repeats = [&](size_t index) { return strides_[index] == 0; };
    while (shape_.size() > 1 && repeats(shape_.size() - 1) && repeats(shape_.size() - 2)) {
        shape_[shape_.size() - 2] *= shape_.back();
        shape_.pop_back();
        strides_.pop_back();
    }
}

int64_t ParameterReader::offset_of(int64_t element) const {
    int64_t offset = 0;
    for (size_t axis = shape_.size(); axis-- > 0; element /= shape_[axis]) {
        const int64_t index = element % shape_[axis];
        offset += (axis == axis_ ? index / block_size_ : index) * strides_[axis];
    }
    return offset;
}

void ParameterReader::read(const void* parameters, int64_t first, int64_t count, float* numbers) const {
    const int64_t repeats = axis_ + 1 == shape_.size() ? block_size_ : 1;
    for (int64_t done = 0; done < count;) {
        const int64_t column = (first + done) % shape_.back();
        const int64_t row_end = done + std::min(count - done, shape_.back() - column);
        int64_t offset = offset_of(first + done);
        if (strides_.back() == 0) {
            std::fill(numbers + done, numbers + row_end, reader_.at(parameters, offset));
        } else if (repeats == 1) {
            reader_.read(parameters, offset, row_end - done, numbers + done);
        } else {
            for (int64_t length = repeats - column % repeats; done < row_end; length = repeats) {
                length = std::min(length, row_end - done);
                std::fill_n(numbers + done, length, reader_.at(parameters, offset++));
                done += length;
            }
        }
        done = row_end;
    }
}

Blockwise::Blockwise(RowFunction function, ElementType data_type, const ParameterReader& scales,
                     const ParameterReader& zero_points, const NumberWriter& output)
    : function_(std::move(function)), data_(data_type), scales_(scales), zero_points_(zero_points), output_(output) {}

void Blockwise::convert(const Tensors& tensors, int64_t first, int64_t count, int64_t first_output) const {
    std::array<float, kBlockLength> data;
    std::array<float, kBlockLength> scales;
    std::array<float, kBlockLength> zero_points;
    const std::array<const void*, 3> rows{data.data(), scales.data(), zero_points.data()};
    Block result;
    for (int64_t done = 0; done < count; done += kBlockLength) {
        const int64_t length = std::min(kBlockLength, count - done);
        data_.read(tensors.data, first + done, length, data.data());
        scales_.read(tensors.scales, first + done, length, scales.data());
        zero_points_.read(tensors.zero_points, first + done, length, zero_points.data());
        function_.apply(rows.data(), result.data(), length);
        output_.write(result.data(), length, tensors.output, first_output + done);
    }
}

void Blockwise::run(const Tensors& tensors, int64_t count, ThreadPool& pool) const {
    pool.parallel_for(ceil_divide(count, kBlockLength), kCyclesPerElement * kBlockLength, [&](WorkRange blocks) {
        const int64_t first = blocks.begin * kBlockLength;
        convert(tensors, first, std::min(blocks.end * kBlockLength, count) - first, first);
    });
}

void Blockwise::gather(const Tensors& tensors, const Shape& shape, size_t axis, std::span<const int64_t> indices,
                       ThreadPool& pool) const {
    const int64_t size = shape[axis];
    for (const int64_t index : indices) {
        require(index >= -size && index < size, "index {} is out of range for an axis of size {}", index, size);
    }
    const int64_t picks = std::ssize(indices);
    const int64_t slice = element_count(shape.from(axis + 1));
    pool.parallel_for(element_count(shape.slice(0, axis)) * picks, kCyclesPerElement * slice, [&](WorkRange slices) {
        for (int64_t position = slices.begin; position < slices.end; ++position) {
            const int64_t index = indices[position % picks];
            const int64_t source = position / picks * size + (index < 0 ? index + size : index);
            convert(tensors, source * slice, slice, position * slice);
        }
    });
}

}  // namespace sardonyx::cpu
