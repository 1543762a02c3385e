#pragma once

#include <algorithm>

#include "kernels/cuda/implicit_gemm/product_ending.cuh"
#include "kernels/cuda/int8/codes.cuh"
#include "kernels/cuda/int8/integer_products.h"

namespace sardonyx::cuda {

/// Turns the plain sums of signed codes into outputs. With zero points a and b,
///
///     sum((x - a)(w - b)) = sum(x w) - a sum(w) - b sum(x - a)
///
/// Sums are unsigned here, so that they wrap around like those of tensor cores. Floats are rounded as on the CPU.
class Requantization {
public:
    struct Columns {
        ColumnTerms terms[kFinishedColumns];
        ColumnPack<float> scales;
        ColumnPack<float> bias;
    };

    Requantization(const IntegerEpilogue& epilogue, const CodePacking& packing)
        : ending{operand_of(epilogue.stages), epilogue.stages.activation},
          terms_offset_(packing.terms_offset()),
          scale_step_(epilogue.has_column_scales ? 1 : 0),
          output_type_(epilogue.output_type) {
        if (const std::optional<LinearCoding>& coding = epilogue.stages.coding) {
            inverse_scale_ = 1 / coding->scale;
            rounding_ = clamped_rounding(*coding, epilogue.stages.activation);
        }
    }

    [[nodiscard]] SARDONYX_DEVICE Columns columns(const Addresses& at, int64_t first, int length) const {
        const auto* const terms =
            reinterpret_cast<const ColumnTerms*>(static_cast<const std::byte*>(at.inputs[1]) + terms_offset_);
        Columns own{};
#pragma unroll
        for (int lane = 0; lane < kFinishedColumns; ++lane) {
            own.terms[lane] = terms[first + least(lane, length - 1)];
        }
        if (output_type_ == ElementType::kInt32) {
            return own;
        }
        const float* const scales = static_cast<const float*>(at.inputs[kCodeScalesInput]) + first * scale_step_;
        own.scales = load_elements<kFinishedColumns>(scales, scale_step_, length);
        own.bias = load_column_bias(at, first, length);
#pragma unroll
        for (int lane = 0; lane < kFinishedColumns; ++lane) {
            own.scales[lane] *= inverse_scale_;
            own.bias[lane] = rounded_product(own.bias[lane], inverse_scale_);
        }
        return own;
    }

    /// `data_totals` are the sums of the data less its zero point.
    SARDONYX_DEVICE void convert(const Addresses& at, const Columns& own, const OutputRun& run,
                                 ColumnPack<std::uint32_t> sums, std::uint32_t data_zero_point,
                                 const ColumnPack<std::uint32_t>& data_totals, const ColumnPack<float>& fetched) const {
#pragma unroll
        for (int lane = 0; lane < kFinishedColumns; ++lane) {
            sums[lane] -= data_zero_point * own.terms[lane].total + data_totals[lane] * own.terms[lane].zero_point;
        }
        const auto real = [&](int lane) { return static_cast<float>(static_cast<std::int32_t>(sums[lane])); };
        if (output_type_ == ElementType::kInt32) {
            store_elements(static_cast<std::uint32_t*>(at.output) + run.offset, 1, run.length, sums);
        } else if (output_type_ == ElementType::kFloat32) {
            ColumnPack<float> values;
#pragma unroll
            for (int lane = 0; lane < kFinishedColumns; ++lane) {
                values[lane] = rounded_product(real(lane), own.scales[lane]) + own.bias[lane];
            }
            ending.write(at, run, values, fetched);
        } else {
            ColumnPack<std::uint8_t> codes;
#pragma unroll
            for (int lane = 0; lane < kFinishedColumns; ++lane) {
                const float units = std::fma(real(lane), own.scales[lane], own.bias[lane]);
                codes[lane] = static_cast<std::uint8_t>(rounding_.encode(units));
            }
            store_elements(static_cast<std::uint8_t*>(at.output) + run.offset, 1, run.length, codes);
        }
    }

    FloatEnding ending;

private:
    static FloatEnding::Operand operand_of(const EpilogueStages& stages) {
        if (stages.has_residual) {
            return FloatEnding::Operand::kResidual;
        }
        return stages.has_gate ? FloatEnding::Operand::kGate : FloatEnding::Operand::kNone;
    }

    /// A clamp before a coding only narrows the range of the codes.
    static CodeRounding clamped_rounding(const LinearCoding& coding, const UnaryFunction& clamp) {
        const CodeRounding whole = CodeRounding::to(coding);
        const auto within = [&](float bound) { return std::clamp(bound / coding.scale, whole.low, whole.high); };
        if (clamp.kind == UnaryKind::kClamp) {
            return {within(clamp.alpha), within(clamp.beta), whole.zero_point};
        }
        return {clamp.kind == UnaryKind::kRelu ? within(0) : whole.low, whole.high, whole.zero_point};
    }

    size_t terms_offset_;
    int scale_step_;
    ElementType output_type_;
    float inverse_scale_ = 1;
    CodeRounding rounding_;
};

/// The codes of the data.
struct DataCodes {
    bool is_unsigned;

    /// Makes the four codes in a word signed.
    [[nodiscard]] SARDONYX_DEVICE std::uint32_t as_signed(std::uint32_t word) const {
        return word ^ (is_unsigned ? 0x80808080U : 0);
    }

    /// As it lies in memory.
    [[nodiscard]] static SARDONYX_DEVICE std::uint8_t stored_zero_point(const Addresses& at, int64_t row = 0) {
        return static_cast<const std::uint8_t*>(at.inputs[kCodeDataZeroPointsInput])[row];
    }

    [[nodiscard]] SARDONYX_DEVICE std::uint32_t signed_zero_point(const Addresses& at, int64_t row = 0) const {
        return as_signed_code(stored_zero_point(at, row), is_unsigned);
    }
};

}  // namespace sardonyx::cuda
