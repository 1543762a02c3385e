#include "serving/stacking.h"

#include <algorithm>

#include "core/tensor/shape.h"

namespace sardonyx::serving {
namespace {

size_t row_size(const Tensor& tensor) {
    return tensor.element_count() / static_cast<size_t>(tensor.shape()[0]);
}

/// Copies as much of each row as both sides have.
void copy_rows(const Tensor& from, size_t from_row, Tensor& to, size_t to_row, size_t rows) {
    const size_t count = std::min(row_size(from), row_size(to));
    const size_t width = bit_width(from.type()) / 8;
    for (size_t row = 0; count > 0 && row < rows; ++row) {
        const size_t source = (from_row + row) * row_size(from);
        const size_t target = (to_row + row) * row_size(to);
        if (from.type() == ElementType::kString) {
            std::copy_n(&from.values<std::string>()[source], count, &to.mutable_values<std::string>()[target]);
        } else {
            std::copy_n(static_cast<const std::byte*>(from.data()) + source * width, count * width,
                        static_cast<std::byte*>(to.mutable_data()) + target * width);
        }
    }
}

}  // namespace

Tensor stack(std::span<const Tensor> parts) {
    Shape shape(parts.front().shape());
    for (const Tensor& part : parts.subspan(1)) {
        shape[0] += part.shape()[0];
        if (shape.size() > 1) {
            shape[1] = std::max(shape[1], part.shape()[1]);
        }
    }
    Tensor batch(parts.front().type(), shape);
    size_t row = 0;
    for (const Tensor& part : parts) {
        copy_rows(part, 0, batch, row, part.shape()[0]);
        row += part.shape()[0];
    }
    return batch;
}

Tensor take_rows(const Tensor& batch, std::int64_t first, std::int64_t count, std::int64_t length) {
    Shape shape(batch.shape());
    shape[0] = count;
    if (length >= 0) {
        shape[1] = length;
    }
    Tensor part = Tensor::uninitialized(batch.type(), shape);
    copy_rows(batch, first, part, 0, count);
    return part;
}

}  // namespace sardonyx::serving
