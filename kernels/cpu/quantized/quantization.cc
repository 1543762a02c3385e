#include "kernels/cpu/quantized/quantization.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/rounding.h"
#include "core/tensor/narrow_types.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/quantized/simd/quantized_kernels.h"

namespace sardonyx::cpu {
namespace {

using DoubleBlock = std::array<double, kBlockLength>;

const float* float_row(const void* const* inputs, size_t index) {
    return static_cast<const float*>(inputs[index]);
}

RowFunction with_float_inputs(ElementType output_type, decltype(RowFunction::apply) apply, int64_t cost) {
    return {std::vector(3, ElementType::kFloat32), output_type, std::move(apply), cost};
}

NumberRange code_limits(ElementType type) {
    const auto count = static_cast<float>(1 << bit_width(type));
    const bool is_signed = type == ElementType::kInt16 || type == ElementType::kInt8 || type == ElementType::kInt4 ||
                           type == ElementType::kInt2;
    return is_signed ? NumberRange{-count / 2, count / 2 - 1} : NumberRange{0, count - 1};
}

/// Divides as a float type of any width would: the operands and the quotient are rounded to it.
class Division {
public:
    explicit Division(ElementType precision)
        : narrow_(converter(ElementType::kFloat64, precision)), widen_(converter(precision, ElementType::kFloat64)) {}

    void run(const float* dividends, const float* divisors, DoubleBlock& quotients, int64_t count) const {
        DoubleBlock rounded_divisors{};
        std::copy_n(dividends, count, quotients.begin());
        std::copy_n(divisors, count, rounded_divisors.begin());
        round(quotients, count);
        round(rounded_divisors, count);
        for (int64_t index = 0; index < count; ++index) {
            quotients[index] /= rounded_divisors[index];
        }
        round(quotients, count);
    }

private:
    void round(DoubleBlock& numbers, int64_t count) const {
        Block narrowed;
        narrow_(numbers.data(), 1, narrowed.data(), count);
        widen_(narrowed.data(), 1, numbers.data(), count);
    }

    Converter narrow_;
    Converter widen_;
};

/// About the cycles of one scalar division and its rounding.
constexpr int64_t kDivisionCost = 16;

RowFunction narrow_float_quantization(const Division& division) {
    const auto apply = [division](const void* const* inputs, void* output, int64_t count) {
        DoubleBlock quotients{};
        division.run(float_row(inputs, 0), float_row(inputs, 1), quotients, count);
        std::transform(quotients.begin(), quotients.begin() + count, float_row(inputs, 2), static_cast<double*>(output),
                       std::plus<>());
    };
    return with_float_inputs(ElementType::kFloat64, apply, kDivisionCost);
}

RowFunction integer_quantization(const Division& division, NumberRange limits) {
    const auto apply = [division, limits](const void* const* inputs, void* output, int64_t count) {
        DoubleBlock quotients{};
        division.run(float_row(inputs, 0), float_row(inputs, 1), quotients, count);
        for (int64_t index = 0; index < count; ++index) {
            const double code = std::nearbyint(quotients[index]) + float_row(inputs, 2)[index];
            static_cast<std::int32_t*>(output)[index] =
                static_cast<std::int32_t>(code > limits.low ? std::min<double>(code, limits.high) : limits.low);
        }
    };
    return with_float_inputs(ElementType::kInt32, apply, kDivisionCost);
}

ElementType type_of(const ByteCoding& coding) {
    return coding.is_signed ? ElementType::kInt8 : ElementType::kUInt8;
}

NumberRange joined(NumberRange left, NumberRange right) {
    return {std::min(left.low, right.low), std::max(left.high, right.high)};
}

NumberRange find_range(const float* numbers, int64_t count, std::span<NumberRange> by_thread, ThreadPool& pool) {
    std::ranges::fill(by_thread, NumberRange{});
    pool.parallel_for(ceil_divide(count, kBlockLength), kBlockLength / 4, [&](WorkRange blocks) {
        const int64_t first = blocks.begin * kBlockLength;
        const int64_t end = std::min(blocks.end * kBlockLength, count);
        const NumberRange part = quantized_kernels().range_with_zero(numbers + first, end - first);
        by_thread[blocks.thread] = joined(by_thread[blocks.thread], part);
    });
    return std::accumulate(by_thread.begin(), by_thread.end(), NumberRange{}, joined);
}

}  // namespace

RowFunction quantization_rows(ElementType code_type, ElementType precision) {
    if (is_narrow_float(code_type)) {
        return narrow_float_quantization(Division(precision));
    }
    const NumberRange limits = code_limits(code_type);
    if (precision != ElementType::kFloat32) {
        return integer_quantization(Division(precision), limits);
    }
    const auto apply = [limits](const void* const* inputs, void* output, int64_t count) {
        quantized_kernels().quantize(float_row(inputs, 0), float_row(inputs, 1), float_row(inputs, 2), limits,
                                     static_cast<std::int32_t*>(output), count);
    };
    return with_float_inputs(ElementType::kInt32, apply, 2);
}

RowFunction dequantization_rows() {
    const auto apply = [](const void* const* inputs, void* output, int64_t count) {
        const float* codes = float_row(inputs, 0);
        const float* scales = float_row(inputs, 1);
        const float* zero_points = float_row(inputs, 2);
        for (int64_t index = 0; index < count; ++index) {
            static_cast<float*>(output)[index] = (codes[index] - zero_points[index]) * scales[index];
        }
    };
    return with_float_inputs(ElementType::kFloat32, apply, 1);
}

RowFunction byte_quantization_rows(const ByteCoding& coding) {
    const auto apply = [coding](const void* const* inputs, void* output, int64_t count) {
        integer_kernels().quantize_bytes(float_row(inputs, 0), coding, static_cast<std::uint8_t*>(output), count);
    };
    return {{ElementType::kFloat32}, type_of(coding), apply, 1};
}

RowFunction byte_arithmetic_rows(BinaryKind kind, const std::array<ByteCoding, 3>& codings) {
    const auto apply = [kind, codings](const void* const* inputs, void* output, int64_t count) {
        integer_kernels().combine_bytes(kind, codings, static_cast<const std::uint8_t*>(inputs[0]),
                                        static_cast<const std::uint8_t*>(inputs[1]), static_cast<std::uint8_t*>(output),
                                        count);
    };
    return {{type_of(codings[0]), type_of(codings[1])}, type_of(codings[2]), apply, 1};
}

RowFunction byte_lookup_rows(ElementType input_type, ElementType output_type,
                             const std::array<std::uint8_t, 256>& table) {
    const auto apply = [table](const void* const* inputs, void* output, int64_t count) {
        const auto* codes = static_cast<const std::uint8_t*>(inputs[0]);
        std::transform(codes, codes + count, static_cast<std::uint8_t*>(output),
                       [&](std::uint8_t code) { return table[code]; });
    };
    return {{input_type}, output_type, apply, 1};
}

ByteQuantization quantize_dynamically(const float* numbers, int64_t count, std::uint8_t* codes, std::byte* scratch,
                                      ThreadPool& pool) {
    const std::span by_thread(reinterpret_cast<NumberRange*>(scratch), static_cast<size_t>(pool.thread_count()));
    const NumberRange range = find_range(numbers, count, by_thread, pool);
    const NumberRange limits = code_limits(ElementType::kUInt8);
    const float scale = range.high > range.low ? (range.high - range.low) / limits.high : 1;
    const float offset = -range.low / scale;
    const float zero_point = offset > 0 ? std::nearbyint(std::min(offset, limits.high)) : 0;

    const ByteCoding coding{scale, static_cast<std::int32_t>(zero_point)};
    pool.parallel_for(ceil_divide(count, kBlockLength), kBlockLength / 2, [&](WorkRange blocks) {
        const int64_t first = blocks.begin * kBlockLength;
        const int64_t end = std::min(blocks.end * kBlockLength, count);
        integer_kernels().quantize_bytes(numbers + first, coding, codes + first, end - first);
    });
    return {scale, static_cast<std::uint8_t>(zero_point)};
}

size_t dynamic_quantization_scratch(int threads) {
    return static_cast<size_t>(threads) * sizeof(NumberRange);
}

}  // namespace sardonyx::cpu
