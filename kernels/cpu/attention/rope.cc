#include "kernels/cpu/attention/rope.h"

#include <algorithm>

#include "core/fail.h"
#include "kernels/common/strided.h"

namespace sardonyx::cpu {
namespace {

/// The step is a constant so that the loop is vectorised.
template <int64_t kStep>
void rotate_head(const float* input, const float* cosines, const float* sines, int64_t pairs, float* output) {
    const int64_t partner = kStep == 1 ? pairs : 1;
    for (int64_t pair = 0; pair < pairs; ++pair) {
        const float real = input[pair * kStep];
        const float imaginary = input[pair * kStep + partner];
        const float cosine = cosines[pair];
        const float sine = sines[pair];
        output[pair * kStep] = real * cosine - imaginary * sine;
        output[pair * kStep + partner] = real * sine + imaginary * cosine;
    }
}

int64_t table_row(const RopeShape& shape, const int64_t* positions, int64_t entry, int64_t token) {
    const int64_t index = shape.position_index(entry, token);
    if (positions == nullptr) {
        return index;
    }
    const int64_t row = shape.table_row(positions[index], token);
    require(row >= 0, "token {} from position {} is outside the {} rows of the rotary tables", token, positions[index],
            shape.table_rows);
    return row;
}

}  // namespace

void rotate_pairs(const RopeShape& shape, const RopeOperands& operands, ThreadPool& pool) {
    const auto rotate = shape.interleaved ? rotate_head<2> : rotate_head<1>;
    pool.parallel_for(shape.entries * shape.tokens, shape.heads * shape.size, [&](WorkRange range) {
        for (int64_t index = range.begin; index < range.end; ++index) {
            const int64_t entry = index / shape.tokens;
            const int64_t token = index % shape.tokens;
            const int64_t angles = table_row(shape, operands.positions, entry, token) * shape.pairs;
            for (int64_t head = 0; head < shape.heads; ++head) {
                const float* input = operands.input + RopeShape::offset(shape.input, entry, token, head);
                float* output = operands.output + RopeShape::offset(shape.output, entry, token, head);
                rotate(input, operands.cosines + angles, operands.sines + angles, shape.pairs, output);
                std::copy(input + 2 * shape.pairs, input + shape.size, output + 2 * shape.pairs);
            }
        }
    });
}

Rope::Rope(std::span<const Geometry> inputs, const Geometry& output) : half_(output.shape.back() / 2) {
    const Layout order = output.axes(0, output.rank() - 1).nearest_layout();
    for (size_t index = 0; index < rows_.size(); ++index) {
        const Geometry whole = index < inputs.size() ? inputs[index].broadcast_to(output.shape) : output;
        rows_[index] = whole.axes(0, output.rank() - 1).in_order_of(order);
    }
}

void Rope::run(std::span<const void* const> inputs, float* output, ThreadPool& pool) const {
    pool.parallel_for(rows_[0].element_count(), half_ + 16, [&, half = half_](WorkRange range) {
        std::array cursors{Cursor(rows_[0], range.begin), Cursor(rows_[1], range.begin), Cursor(rows_[2], range.begin),
                           Cursor(rows_[3], range.begin)};
        for (int64_t row = range.begin; row < range.end; ++row) {
            const float* const data = static_cast<const float*>(inputs[0]) + cursors[0].offset();
            const float* const cosines = static_cast<const float*>(inputs[1]) + cursors[1].offset();
            const float* const sines = static_cast<const float*>(inputs[2]) + cursors[2].offset();
            float* const result = output + cursors[3].offset();
            for (int64_t index = 0; index < half; ++index) {
                result[index] = data[index] * cosines[index] - data[index + half] * sines[index];
            }
            for (int64_t index = half; index < 2 * half; ++index) {
                result[index] = data[index] * cosines[index] + data[index - half] * sines[index];
            }
            for (Cursor& cursor : cursors) {
                cursor.advance();
            }
        }
    });
}

}  // namespace sardonyx::cpu
