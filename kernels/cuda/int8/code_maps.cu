#include "kernels/cuda/int8/code_maps.h"

#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/device/walk.cuh"
#include "kernels/cuda/int8/codes.cuh"

namespace sardonyx::cuda {
namespace {

constexpr int kLanes = kPackLanes<std::uint8_t>;

using Codes = Pack<std::uint8_t>;

/// A walk has the output first, and then the inputs.
template <size_t kTensors>
SARDONYX_DEVICE Codes load_codes(const Addresses& at, const Walk<kTensors>& walk,
                                 const typename Walk<kTensors>::Piece& piece, size_t input) {
    return load_elements<kLanes>(static_cast<const std::uint8_t*>(at.inputs[input]) + piece.offsets[input + 1],
                                 walk.step(input + 1), piece.length);
}

/// Reads codes less their zero point.
struct CodeReader {
    // A byte in the low bits of this float is added to it, which is quicker than a conversion.
    static constexpr float kShift = 0x1p23F;
    static constexpr std::uint32_t kShiftBits = 0x4B000000;

    explicit CodeReader(const LinearCoding& coding)
        : shift_and_flip(kShiftBits - CodeType::of(coding.type).lowest()),
          shifted_zero_point(kShift + static_cast<float>(coding.zero_point - CodeType::of(coding.type).lowest())) {}

    [[nodiscard]] SARDONYX_DEVICE float read(std::uint8_t stored) const {
        return bits_as<float>(stored ^ shift_and_flip) - shifted_zero_point;
    }

    std::uint32_t shift_and_flip;  ///< It also makes a signed code unsigned.
    float shifted_zero_point;
};

template <BinaryKind kKind>
struct CombineCodes {
    int64_t tasks;
    Walk<3> walk;
    CodeReader left;
    CodeReader right;
    float left_ratio;  ///< For a product, the only one.
    float right_ratio;
    CodeRounding rounding;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const Walk<3>::Piece piece = walk.piece(task);
        const Codes lefts = load_codes(at, walk, piece, 0);
        const Codes rights = load_codes(at, walk, piece, 1);
        Codes result;
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
            const float a = left.read(lefts[lane]);
            const float b = right.read(rights[lane]);
            const float units =
                kKind == BinaryKind::kAdd ? std::fma(a, left_ratio, b * right_ratio) : a * b * left_ratio;
            result[lane] = static_cast<std::uint8_t>(rounding.encode(units));
        }
        store_elements(static_cast<std::uint8_t*>(at.output) + piece.offsets[0], walk.step(0), piece.length, result);
    }
};

/// The table is two lines of the first cache.
struct LookUpCodes {
    int64_t tasks;
    Walk<2> walk;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const Walk<2>::Piece piece = walk.piece(task);
        Codes codes = load_codes(at, walk, piece, 0);
#pragma unroll
        for (std::uint8_t& code : codes.lanes) {
            code = static_cast<const std::uint8_t*>(at.inputs[1])[code];
        }
        store_elements(static_cast<std::uint8_t*>(at.output) + piece.offsets[0], walk.step(0), piece.length, codes);
    }
};

}  // namespace

Job combine_codes(BinaryKind kind, const std::array<LinearCoding, 3>& codings, const Geometry& left,
                  const Geometry& right, const Geometry& output) {
    const Walk<3> walk =
        Walk<3>::in_memory_order({output, left.broadcast_to(output.shape), right.broadcast_to(output.shape)})
            .in_pieces_of(kLanes);
    const CodeReader left_reader(codings[0]);
    const CodeReader right_reader(codings[1]);
    const CodeRounding rounding = CodeRounding::to(codings[2]);
    const float left_ratio = codings[0].scale / codings[2].scale;
    if (kind == BinaryKind::kMultiply) {
        return job_of(CombineCodes<BinaryKind::kMultiply>{walk.piece_count(), walk, left_reader, right_reader,
                                                          left_ratio * codings[1].scale, 1, rounding});
    }
    return job_of(CombineCodes<BinaryKind::kAdd>{walk.piece_count(), walk, left_reader, right_reader, left_ratio,
                                                 codings[1].scale / codings[2].scale, rounding});
}

Job look_up_codes(const Geometry& input, const Geometry& output) {
    const Walk<2> walk = Walk<2>::in_memory_order({output, input}).in_pieces_of(kLanes);
    return job_of(LookUpCodes{walk.piece_count(), walk});
}

}  // namespace sardonyx::cuda
