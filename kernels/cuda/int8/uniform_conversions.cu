// QuantizeLinear and DequantizeLinear with one scale, which is what activations have.

#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/device/walk.cuh"
#include "kernels/cuda/int8/codes.cuh"
#include "kernels/cuda/int8/conversions.h"

namespace sardonyx::cuda {
namespace {

/// A task is one pack of numbers. `Code` is the unsigned type of the same width as the codes.
template <typename Real, typename Code, bool kQuantizes>
struct UniformConversion {
    static constexpr int kLanes = kPackLanes<Real>;

    using From = std::conditional_t<kQuantizes, Real, Code>;
    using To = std::conditional_t<kQuantizes, Code, Real>;

    int64_t tasks;
    Walk<2> walk;  ///< Of the output and the input.
    ElementType scale_type;
    CodeType codes;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const auto [offsets, length] = walk.piece(task);
        const auto given =
            load_elements<kLanes>(static_cast<const From*>(at.inputs[0]) + offsets[1], walk.step(1), length);
        const float scale = load_float(scale_type, at.inputs[1], 0);
        const int zero_point = codes.value_of(*static_cast<const Code*>(at.inputs[2]));
        Pack<To, kLanes> result;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            if constexpr (kQuantizes) {
                const float units = static_cast<float>(given[lane]) / scale;
                result[lane] = static_cast<Code>(CodeRounding::to(codes, zero_point).encode(units));
            } else {
                result[lane] = static_cast<Real>(static_cast<float>(codes.value_of(given[lane]) - zero_point) * scale);
            }
        }
        store_elements(static_cast<To*>(at.output) + offsets[0], walk.step(0), length, result);
    }
};

template <typename Real, typename Code, bool kQuantizes>
Job convert_as(const Geometry& input, ElementType scale, const Geometry& output) {
    const Walk<2> walk = Walk<2>::in_memory_order({output, input}).in_pieces_of(kPackLanes<Real>);
    const CodeType codes = CodeType::of(kQuantizes ? output.type : input.type);
    return job_of(UniformConversion<Real, Code, kQuantizes>{walk.piece_count(), walk, scale, codes});
}

template <bool kQuantizes>
Job convert(const Geometry& input, ElementType scale, const Geometry& output) {
    if (bit_width(kQuantizes ? output.type : input.type) == 16) {
        return convert_as<float, std::uint16_t, kQuantizes>(input, scale, output);
    }
    return (kQuantizes ? input.type : output.type) == ElementType::kFloat32
               ? convert_as<float, std::uint8_t, kQuantizes>(input, scale, output)
               : convert_as<__half, std::uint8_t, kQuantizes>(input, scale, output);
}

}  // namespace

bool converts_uniformly(ElementType numbers, ElementType scale, ElementType codes) {
    using enum ElementType;
    const bool has_bytes = (codes == kInt8 || codes == kUInt8) && (numbers == kFloat32 || numbers == kFloat16);
    const bool has_shorts = (codes == kInt16 || codes == kUInt16) && numbers == kFloat32;
    return (has_bytes || has_shorts) && (scale == kFloat32 || scale == kFloat16);
}

Job quantize_uniformly(const Geometry& numbers, ElementType scale, const Geometry& codes) {
    return convert<true>(numbers, scale, codes);
}

Job dequantize_uniformly(const Geometry& codes, ElementType scale, const Geometry& numbers) {
    return convert<false>(codes, scale, numbers);
}

}  // namespace sardonyx::cuda
