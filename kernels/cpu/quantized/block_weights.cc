#include "kernels/cpu/quantized/block_weights.h"

#include <algorithm>

#include "core/fail.h"
#include "core/rounding.h"
#include "core/tensor/narrow_types.h"
#include "kernels/cpu/quantized/simd/quantized_kernels.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kLeastBlockSize = 16;

using NibbleValues = std::array<float, 16>;

constexpr NibbleValues kFloat4Values{0.0F,  1.0F / 192,  2.0F / 3,  1.0F,  1.0F / 3,  0.5F,  1.0F / 6,  0.25F,
                                     -0.0F, -1.0F / 192, -2.0F / 3, -1.0F, -1.0F / 3, -0.5F, -1.0F / 6, -0.25F};

/// Quantiles of a normal distribution, as the NF4 format defines them.
constexpr NibbleValues kNormalFloat4Values{
    -1.0F,         -0.696192801F, -0.525073051F, -0.394917488F, -0.284441382F, -0.184773430F, -0.0910500363F, 0.0F,
    0.0795802996F, 0.160930201F,  0.246112302F,  0.337915242F,  0.440709829F,  0.562617004F,  0.722956836F,   1.0F};

bool has_packed_zero_points(const BlockFormat& format) {
    return format.zero_point_type == ElementType::kUInt8;
}

}  // namespace

BlockWeights::BlockWeights(const BlockFormat& format)
    : format_(format),
      blocks_(ceil_divide(format.depth, format.block_size)),
      zero_point_stride_(has_packed_zero_points(format) ? round_up(blocks_, 8 / format.bits) : blocks_),
      codes_(unsigned_code_type(format.bits)),
      scales_(format.scale_type),
      zero_points_(has_packed_zero_points(format) ? unsigned_code_type(format.bits) : format.zero_point_type) {}

void BlockWeights::check(const Memory& memory) const {
    for (int64_t step = 0; memory.groups != nullptr && step < format_.depth; ++step) {
        const std::int32_t group = memory.groups[step];
        require(group >= 0 && group < blocks_, "group {} is out of range for {} blocks", group, blocks_);
    }
}

void BlockWeights::decode(const Memory& memory, int64_t column, int64_t first, int64_t count, float* weights) const {
    if (format_.codebook != Codebook::kLinear) {
        decode_from_table(memory, column * format_.depth + first, count, weights);
    } else if (memory.groups != nullptr) {
        decode_grouped(memory, column, first, count, weights);
    } else {
        decode_linear(memory, column, first, count, weights);
    }
}

void BlockWeights::read_zero_points(const Memory& memory, int64_t column, int64_t first, int64_t count,
                                    float* numbers) const {
    if (memory.zero_points != nullptr) {
        zero_points_.read(memory.zero_points, column * zero_point_stride_ + first, count, numbers);
    } else {
        std::fill_n(numbers, count, static_cast<float>(1 << (format_.bits - 1)));
    }
}

const float* BlockWeights::table() const {
    if (format_.codebook == Codebook::kLinear) {
        return nullptr;
    }
    return (format_.codebook == Codebook::kFloat4 ? kFloat4Values : kNormalFloat4Values).data();
}

void BlockWeights::decode_linear(const Memory& memory, int64_t column, int64_t first, int64_t count,
                                 float* weights) const {
    std::array<float, kMaxDecodedCodes / kLeastBlockSize> scales;
    std::array<float, kMaxDecodedCodes / kLeastBlockSize> zero_points;
    const int64_t first_block = first / format_.block_size;
    const int64_t blocks = ceil_divide(count, format_.block_size);
    read_scales(memory, column, first_block, blocks, scales.data());
    read_zero_points(memory, column, first_block, blocks, zero_points.data());
    const int64_t first_code = column * blocks_ * format_.block_size + first;
    quantized_kernels().decode_blocks({.bytes = memory.codes + first_code * format_.bits / 8,
                                       .bits = format_.bits,
                                       .block_size = format_.block_size,
                                       .count = round_up(count, kLeastBlockSize),
                                       .scales = scales.data(),
                                       .zero_points = zero_points.data()},
                                      weights);
}

void BlockWeights::decode_grouped(const Memory& memory, int64_t column, int64_t first, int64_t count,
                                  float* weights) const {
    codes_.read(memory.codes, column * blocks_ * format_.block_size + first, count, weights);
    for (int64_t index = 0; index < count; ++index) {
        const int64_t group = memory.groups[first + index];
        float zero_point = 0;
        read_zero_points(memory, column, group, 1, &zero_point);
        weights[index] = (weights[index] - zero_point) * scales_.at(memory.scales, column * blocks_ + group);
    }
}

void BlockWeights::decode_from_table(const Memory& memory, int64_t first, int64_t count, float* weights) const {
    const float* const values = table();
    for (int64_t position = first; position < first + count;) {
        const int64_t block = position / format_.block_size;
        const float scale = scales_.at(memory.scales, block);
        for (const int64_t end = std::min((block + 1) * format_.block_size, first + count); position < end;
             ++position) {
            const std::uint8_t byte = memory.codes[position >> 1];
            weights[position - first] = values[(position & 1) == 0 ? byte >> 4 : byte & 0xF] * scale;
        }
    }
}

}  // namespace sardonyx::cpu
