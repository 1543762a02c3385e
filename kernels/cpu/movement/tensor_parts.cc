#include "kernels/cpu/movement/tensor_parts.h"

#include <algorithm>
#include <string>

#include "core/checked_arithmetic.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/packed_codes.h"
#include "core/tensor/string_elements.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerRun = 20;

/// Where a run of elements is in each of a tensor's rows.
struct Run {
    int64_t start;
    int64_t row_length;
};

/// For elements smaller than a byte, into a tensor that starts as zeros.
void copy_packed(const Tensor& source, int64_t read, Tensor& destination, int64_t written, int64_t count) {
    const auto bits = static_cast<int64_t>(bit_width(source.type()));
    const auto* from = static_cast<const std::uint8_t*>(source.data());
    auto* to = static_cast<std::uint8_t*>(destination.mutable_data());
    stoppable_for(count, kCyclesPerRun,
                  [&](int64_t index) { write_code(to, written + index, bits, read_code(from, read + index, bits)); });
}

Tensor make_result(ElementType type, const Shape& shape) {
    return element_size(type) == 0 ? Tensor(type, shape) : Tensor::uninitialized(type, shape);
}

void copy_runs(int64_t rows, int64_t length, const Tensor& source, Run from, Tensor& destination, Run to) {
    const size_t size = element_size(source.type());
    for (int64_t row = 0; row < rows && length > 0; ++row) {
        const int64_t read = row * from.row_length + from.start;
        const int64_t written = row * to.row_length + to.start;
        if (source.type() == ElementType::kString) {
            for (int64_t index = written;
                 const std::string& text : source.values<std::string>().subspan(read, length)) {
                set_string(destination, index++, text);
            }
        } else if (size == 0) {
            copy_packed(source, read, destination, written, length);
        } else {
            copy_bytes(static_cast<const std::byte*>(source.data()) + read * size,
                       static_cast<std::byte*>(destination.mutable_data()) + written * size, length * size);
        }
        checkpoint(length + kCyclesPerRun);
    }
}

Tensor cut(const Tensor& whole, size_t axis, int64_t start, int64_t count, const Shape& result_shape) {
    const Shape shape(whole.shape());
    const int64_t inner = element_count(shape.from(axis + 1));
    Tensor part = make_result(whole.type(), result_shape);
    copy_runs(element_count(shape.slice(0, axis)), count * inner, whole, {start * inner, shape[axis] * inner}, part,
              {0, count * inner});
    return part;
}

}  // namespace

Tensor cut_out(const Tensor& whole, size_t axis, int64_t start, int64_t count) {
    Shape shape(whole.shape());
    shape[axis] = count;
    return cut(whole, axis, start, count, shape);
}

Tensor pick_out(const Tensor& whole, size_t axis, int64_t position) {
    Shape shape(whole.shape());
    shape.erase(axis);
    return cut(whole, axis, position, 1, shape);
}

Tensor join(std::span<const Tensor> parts, int64_t axis, bool new_axis) {
    const std::span<const int64_t> first = parts.front().shape();
    const size_t joined = normalize_axis(axis, first.size() + (new_axis ? 1 : 0));
    const auto shape_of = [&](const Tensor& part) {
        Shape shape(part.shape());
        if (new_axis) {
            shape.insert(std::min(joined, shape.size()), 1);
        }
        return shape;
    };

    Shape total = shape_of(parts.front());
    total[joined] = 0;
    for (const Tensor& part : parts) {
        const Shape shape = shape_of(part);
        if (shape.size() != total.size() || shape.slice(0, joined) != total.slice(0, joined) ||
            shape.from(joined + 1) != total.from(joined + 1)) {
            fail(ErrorCode::kInvalidArgument, "shapes {} and {} cannot be joined", to_string(first),
                 to_string(part.shape()));
        }
        total[joined] = checked_add(total[joined], shape[joined]);
    }

    Tensor result = make_result(parts.front().type(), total);
    Run place{0, element_count(total.from(joined))};
    for (const Tensor& part : parts) {
        const int64_t length = element_count(shape_of(part).from(joined));
        copy_runs(element_count(total.slice(0, joined)), length, part, {0, length}, result, place);
        place.start += length;
    }
    return result;
}

}  // namespace sardonyx::cpu
