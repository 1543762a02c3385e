#include "kernels/cpu/attention/visible_attention.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace sardonyx::cpu {
namespace {

/// Long sequences are summed in float64, which rounds less.
template <typename Float>
void sum_visible_values(const WeightedValuesShape& shape, std::span<const void* const> inputs, int64_t row,
                        Float* output) {
    constexpr int64_t kColumns = 64;
    const int64_t keys = shape.weights.shape.back();
    const int64_t size = shape.product.shape.back();
    const size_t row_axis = shape.product.rank() - 2;
    const Float* weights = static_cast<const Float*>(inputs[1]) + shape.weights.offset_of(row * keys);
    const Float* values = static_cast<const Float*>(inputs[2]) +
                          shape.values.offset_of(row / shape.product.shape[row_axis] * keys * size);
    const std::uint8_t* hidden = static_cast<const std::uint8_t*>(inputs[3]) + shape.hidden.offset_of(row * keys);
    for (int64_t first = 0; first < size; first += kColumns) {
        const int64_t count = std::min(kColumns, size - first);
        std::array<double, kColumns> sums{};
        for (int64_t key = 0; key < keys; ++key) {
            if (hidden[key * shape.hidden.strides.back()] != 0) {
                continue;
            }
            const double weight = weights[key * shape.weights.strides.back()];
            const Float* value = values + key * shape.values.strides[row_axis];
            for (int64_t column = 0; column < count; ++column) {
                sums[column] += weight * value[(first + column) * shape.values.strides.back()];
            }
        }
        std::copy_n(sums.begin(), count, output + first);
    }
}

template <typename Float>
void skip_hidden_values_of(const WeightedValuesShape& shape, std::span<const void* const> inputs, Float* output,
                           ThreadPool& pool) {
    const auto* product = static_cast<const Float*>(inputs[0]);
    const int64_t size = shape.product.shape.back();
    pool.parallel_for(shape.product.element_count() / size, size, [&](WorkRange rows) {
        if (product != output) {
            std::copy(product + rows.begin * size, product + rows.end * size, output + rows.begin * size);
        }
        for (int64_t row = rows.begin; row < rows.end; ++row) {
            Float* const first = output + row * size;
            if (std::count_if(first, first + size, [](Float sum) { return std::isnan(sum); }) > 0) {
                sum_visible_values(shape, inputs, row, first);
            }
        }
    });
}

}  // namespace

bool has_nan(const float* elements, int64_t count) {
    return std::isnan(vector_kernels().find_extremes(elements, count).highest);
}

VisibleAttention::VisibleAttention(float* output, int64_t value_size) : output_(output), value_size_(value_size) {
    std::fill_n(output, value_size, 0.0F);
}

void VisibleAttention::add(const HeadShape& shape, const AttentionOperands& part) {
    for (int64_t key = 0; key < shape.key_count; ++key) {
        const float bias = part.mask[key * shape.mask->column];
        if (bias == kHidden) {
            continue;
        }
        has_seen_a_key_ = true;
        float score = 0;
        for (int64_t index = 0; index < shape.key_size; ++index) {
            score += part.queries[index] * part.keys[index * shape.keys.row + key * shape.keys.column];
        }
        const float logit = score * shape.scale + bias;
        const float next = std::max(largest_, logit);
        const float correction = std::exp(largest_ - next);
        const float weight = std::exp(logit - next);
        largest_ = next;
        total_ = total_ * correction + weight;
        const float* const value = part.values + key * shape.values.row;
        for (int64_t index = 0; index < value_size_; ++index) {
            output_[index] = output_[index] * correction + weight * value[index * shape.values.column];
        }
    }
}

void VisibleAttention::finish() const {
    if (has_seen_a_key_) {
        std::transform(output_, output_ + value_size_, output_, [&](float sum) { return sum / total_; });
    }
}

WeightedValuesShape weighted_values_shape(std::span<const Geometry> inputs) {
    const Geometry& product = inputs[0];
    const int64_t keys = inputs[1].shape.back();
    Shape scores = product.shape;
    scores.back() = keys;
    Shape values = product.shape;
    values[values.size() - 2] = keys;
    return {product, inputs[1].broadcast_to(scores), inputs[2].broadcast_to(values), inputs[3].broadcast_to(scores)};
}

void skip_hidden_values(const WeightedValuesShape& shape, std::span<const void* const> inputs, void* output,
                        ThreadPool& pool) {
    if (shape.product.type == ElementType::kFloat32) {
        skip_hidden_values_of(shape, inputs, static_cast<float*>(output), pool);
    } else {
        skip_hidden_values_of(shape, inputs, static_cast<double*>(output), pool);
    }
}

}  // namespace sardonyx::cpu
