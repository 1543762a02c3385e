// QuantizeLinear and DequantizeLinear in every form, an element at a time.

#include <cuda_fp8.h>

#include <algorithm>

#include "core/tensor/narrow_types.h"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/int8/codes.cuh"
#include "kernels/cuda/int8/conversions.h"

namespace sardonyx::cuda {
namespace {

constexpr bool is_float8(ElementType type) {
    return type == ElementType::kFloat8E4M3FN || type == ElementType::kFloat8E5M2;
}

constexpr __nv_fp8_interpretation_t float8_format(ElementType type) {
    return type == ElementType::kFloat8E4M3FN ? __NV_E4M3 : __NV_E5M2;
}

/// The type of one of the operands.
struct StoredType {
    explicit StoredType(ElementType stored) : type(stored), is_real(is_float(stored)), integer(CodeType::of(stored)) {}

    [[nodiscard]] SARDONYX_DEVICE float load(const void* data, int64_t offset) const {
        if (is_real) {
            return load_float(type, data, offset);
        }
        if (type == ElementType::kInt32) {
            return static_cast<float>(static_cast<const std::int32_t*>(data)[offset]);
        }
        if (integer.bits == 16) {
            return static_cast<float>(integer.value_of(static_cast<const std::uint16_t*>(data)[offset]));
        }
        const int64_t bit = offset * integer.bits;
        const std::uint8_t byte = static_cast<const std::uint8_t*>(data)[bit / 8];
        if (is_float8(type)) {
            return __half2float(__nv_cvt_fp8_to_halfraw(byte, float8_format(type)));
        }
        return static_cast<float>(integer.value_of(byte >> bit % 8 & mask()));
    }

    [[nodiscard]] constexpr unsigned mask() const { return (1U << integer.bits) - 1; }

    ElementType type;
    bool is_real;
    CodeType integer;
};

/// Reads an element with its scale and its zero point.
class ConversionInputs {
public:
    struct Values {
        float element;
        float scale;
        float zero_point;
    };

    explicit ConversionInputs(const LinearConversion& conversion)
        : input_(conversion.input.type),
          scales_(conversion.scales.type),
          zero_points_(conversion.zero_points.type),
          has_scales_(conversion.scales.element_count() != 1),
          has_zero_points_(conversion.zero_points.element_count() != 1) {
        if (has_scales_ || has_zero_points_) {
            const Shape& shape = conversion.input.shape;
            const size_t axis = normalize_axis(conversion.axis, shape.size());
            inner_ = element_count(shape.from(axis + 1));
            along_ = shape[axis];
            block_size_ = conversion.block_size;
            blocks_ = ceil_divide(along_, std::max<int64_t>(block_size_, 1));
        }
    }

    [[nodiscard]] SARDONYX_DEVICE Values read(const Addresses& at, int64_t index) const {
        int64_t outer = index;
        const int64_t inner = take_coordinate(outer, inner_);
        int64_t parameter = take_coordinate(outer, along_);
        if (block_size_ > 0) {
            take_coordinate(parameter, block_size_);
            parameter = (outer * blocks_ + parameter) * inner_ + inner;
        }
        return {input_.load(at.inputs[0], index), scales_.load(at.inputs[1], has_scales_ ? parameter : 0),
                zero_points_.load(at.inputs[2], has_zero_points_ ? parameter : 0)};
    }

private:
    StoredType input_;
    StoredType scales_;
    StoredType zero_points_;
    bool has_scales_;
    bool has_zero_points_;
    int64_t inner_ = 1;
    int64_t along_ = 1;
    int64_t block_size_ = 0;
    int64_t blocks_ = 1;
};

struct Dequantize {
    int64_t tasks;
    ConversionInputs inputs;
    ElementType output_type;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const auto [code, scale, zero_point] = inputs.read(at, task);
        store_float(output_type, at.output, task, (code - zero_point) * scale);
    }
};

/// A task is one code, or the codes that share a byte.
struct Quantize {
    int64_t tasks;
    int64_t count;
    int codes_per_task;
    ConversionInputs inputs;
    StoredType codes;
    ElementType precision;
    bool saturates;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const int64_t first = task * codes_per_task;
        std::uint32_t stored = 0;
#pragma unroll 1
        for (int part = 0; part < codes_per_task && first + part < count; ++part) {
            stored |= (encode(inputs.read(at, first + part)) & codes.mask()) << part * codes.integer.bits;
        }
        if (codes.integer.bits == 16) {
            static_cast<std::uint16_t*>(at.output)[task] = static_cast<std::uint16_t>(stored);
        } else {
            static_cast<std::uint8_t*>(at.output)[task] = static_cast<std::uint8_t>(stored);
        }
    }

    [[nodiscard]] SARDONYX_DEVICE float rounded(float number) const {
        return precision == ElementType::kFloat32 ? number : widen(precision, narrow(precision, number));
    }

    [[nodiscard]] SARDONYX_DEVICE std::uint32_t encode(const ConversionInputs::Values& values) const {
        const float units = rounded(rounded(values.element) / rounded(values.scale));
        if (is_float8(codes.type)) {
            return __nv_cvt_float_to_fp8(units + values.zero_point, saturates ? __NV_SATFINITE : __NV_NOSAT,
                                         float8_format(codes.type));
        }
        return CodeRounding::to(codes.integer, static_cast<int>(values.zero_point)).encode(units);
    }
};

}  // namespace

bool is_device_code(ElementType type) {
    using enum ElementType;
    const bool fills_bytes = type == kInt8 || type == kUInt8 || type == kInt16 || type == kUInt16;
    return fills_bytes || is_narrow_integer(type) || is_float8(type);
}

Job quantize(const LinearConversion& conversion) {
    const StoredType codes(conversion.output_type);
    const int codes_per_task = std::max(8 / codes.integer.bits, 1);
    const int64_t count = conversion.input.element_count();
    return job_of(Quantize{ceil_divide(count, codes_per_task), count, codes_per_task, ConversionInputs(conversion),
                           codes, conversion.precision, conversion.saturates});
}

Job dequantize(const LinearConversion& conversion) {
    return job_of(Dequantize{conversion.input.element_count(), ConversionInputs(conversion), conversion.output_type});
}

}  // namespace sardonyx::cuda
