// The programs that networks spend their time in, where each o is a sum, a product or left out:
//
//     activation(x o a o b) o c
//
// With an activation on 16 bits, an interpreter's instructions would take about as long as the memory does. So here
// indices have 32 bits, and all loads start at once.

#include "kernels/cuda/elementwise/epilogue_pass.h"

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/activation.cuh"
#include "kernels/cuda/device/launch.cuh"
#include "kernels/cuda/device/pieces.cuh"

namespace sardonyx::cuda {
namespace {

constexpr int kOperands = 4;
constexpr int64_t kMostElements = int64_t{1} << 30;

template <UnaryKind... kKinds>
struct Activations {
    static constexpr bool contains(UnaryKind kind) { return ((kind == kKinds) || ...); }

    template <int kCount>
    SARDONYX_DEVICE static void apply(const UnaryFunction& function, float (&values)[kCount]) {
        activate_if_among<kKinds...>(function, values);
    }
};

using UsualActivations =
    Activations<UnaryKind::kIdentity, UnaryKind::kGelu, UnaryKind::kSwish, UnaryKind::kRelu, UnaryKind::kClamp,
                UnaryKind::kGeluTanh, UnaryKind::kSigmoid, UnaryKind::kHardSwish>;

/// Rows of whole pieces, each of which may repeat: a dense tensor, a slice of columns, a bias, or a scale for each
/// channel of each image.
struct Operand {
    int input = -1;  ///< Negative if it is left out.
    bool multiplies = false;
    bool is_dense = true;
    Divisor row;     ///< Its pieces.
    Divisor period;  ///< Those of a row with its repeats.
    std::uint32_t row_stride = 0;

    [[nodiscard]] SARDONYX_DEVICE std::uint32_t piece_for(std::uint32_t piece) const {
        return is_dense ? piece : piece - row.quotient(piece) * row.value() + period.quotient(piece) * row_stride;
    }
};

struct Stages {
    UnaryFunction activation;
    std::array<Operand, kOperands> operands;
};

template <typename T>
struct EpiloguePass {
    static constexpr int kThreads = 128;
    static constexpr int kPieces = 2;
    static constexpr int kLanes = kPackLanes<T>;
    static constexpr int kBlockElements = kThreads * kPieces * kLanes;

    int count;
    Stages stages;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        auto address_bits = reinterpret_cast<std::uintptr_t>(at.output);
#pragma unroll
        for (const Operand& operand : stages.operands) {
            address_bits |= operand.input >= 0 ? reinterpret_cast<std::uintptr_t>(at.inputs[operand.input]) : 0;
        }
        const bool is_whole = address_bits % 16 == 0 && static_cast<int>(blockIdx.x + 1) * kBlockElements <= count;

        Piece<T> loaded[kOperands][kPieces]{};
        if (is_whole) {
            load<true>(at, loaded);
        } else {
            load<false>(at, loaded);
        }
        float values[kPieces * kLanes];
        unpack_all(loaded[0], values);
        join(stages.operands[1], loaded[1], values);
        join(stages.operands[2], loaded[2], values);
        UsualActivations::apply(stages.activation, values);
        join(stages.operands[3], loaded[3], values);
#pragma unroll
        for (int index = 0; index < kPieces; ++index) {
            T* const first = static_cast<T*>(at.output) + own_piece(index) * kLanes;
            Piece<T>::of_floats(values + index * kLanes).store(first, 1, length_of(index));
        }
    }

    SARDONYX_DEVICE static std::uint32_t own_piece(int index) {
        return (blockIdx.x * kPieces + index) * kThreads + threadIdx.x;
    }

    /// Negative beyond the end.
    [[nodiscard]] SARDONYX_DEVICE int length_of(int index) const {
        return least(count - static_cast<int>(own_piece(index)) * kLanes, kLanes);
    }

    template <bool kIsWhole>
    SARDONYX_DEVICE void load(const Addresses& at, Piece<T> (&loaded)[kOperands][kPieces]) const {
#pragma unroll
        for (int which = 0; which < kOperands; ++which) {
            const Operand& operand = stages.operands[which];
            if (operand.input < 0) {
                continue;
            }
#pragma unroll
            for (int index = 0; index < kPieces; ++index) {
                const T* const first = static_cast<const T*>(at.inputs[operand.input]) +
                                       size_t{operand.piece_for(own_piece(index))} * kLanes;
                if constexpr (kIsWhole) {
                    loaded[which][index].words = *reinterpret_cast<const typename Piece<T>::Words*>(first);
                } else {
                    loaded[which][index] = Piece<T>::load(first, 1, length_of(index));
                }
            }
        }
    }

    SARDONYX_DEVICE static void join(const Operand& operand, const Piece<T> (&loaded)[kPieces],
                                     float (&values)[kPieces * kLanes]) {
        if (operand.input >= 0) {
            float others[kPieces * kLanes];
            unpack_all(loaded, others);
            combine_if_among<BinaryKind::kAdd, BinaryKind::kMultiply>(
                operand.multiplies ? BinaryKind::kMultiply : BinaryKind::kAdd, values, others);
        }
    }
};

std::optional<Stages> stages_of(const ElementwiseProgram& program) {
    Stages stages;
    stages.operands[0].input = 0;
    size_t next = 1;
    for (const ElementwiseStep& step : program) {
        if (const auto* binary = std::get_if<BinaryStep>(&step)) {
            const bool multiplies = binary->kind == BinaryKind::kMultiply;
            if (next == kOperands || !(multiplies || binary->kind == BinaryKind::kAdd)) {
                return std::nullopt;
            }
            stages.operands[next++] = Operand{.input = static_cast<int>(binary->input), .multiplies = multiplies};
        } else if (const auto& function = std::get<UnaryFunction>(step); function.kind != UnaryKind::kIdentity) {
            if (next == kOperands || stages.activation.kind != UnaryKind::kIdentity ||
                !UsualActivations::contains(function.kind)) {
                return std::nullopt;
            }
            stages.activation = function;
            next = kOperands - 1;
        }
    }
    return stages;
}

/// Describes a tensor whose axes are in the order of the output's, and says whether it could.
bool describe(const Geometry& spread, int lanes, Operand& operand) {
    const auto [type, shape, strides] = coalesced(spread);
    const size_t rank = shape.size();
    if (strides.back() != 1 || rank > 3 || (rank == 3 && strides[1] != 0)) {
        return false;
    }
    if (rank == 1) {
        return true;
    }
    if (shape.back() % lanes != 0 || strides[0] % lanes != 0 || strides[0] < 0 ||
        strides[0] * shape[0] > kMostElements) {
        return false;
    }
    operand.is_dense = false;
    operand.row = Divisor(shape.back() / lanes);
    operand.period = Divisor(element_count(shape.from(1)) / lanes);
    operand.row_stride = static_cast<std::uint32_t>(strides[0] / lanes);
    return true;
}

}  // namespace

std::optional<Job> run_as_epilogue(const ElementwiseProgram& program, std::span<const Geometry> inputs,
                                   const Geometry& output) {
    std::optional<Stages> stages = stages_of(program);
    const Layout layout = output.nearest_layout();
    const int64_t count = output.element_count();
    if (!stages || count == 0 || count > kMostElements || !output.is_dense(layout)) {
        return std::nullopt;
    }
    const auto lanes = static_cast<int>(16 / element_size(output.type));
    for (Operand& operand : stages->operands) {
        if (operand.input >= 0 &&
            !describe(inputs[operand.input].broadcast_to(output.shape).in_order_of(layout), lanes, operand)) {
            return std::nullopt;
        }
    }
    return with_float_type(output.type, [&]<typename T>() {
        using Pass = EpiloguePass<T>;
        return job_of(Pass{static_cast<int>(count), *stages},
                      {blocks_for(count, Pass::kBlockElements), Pass::kThreads});
    });
}

}  // namespace sardonyx::cuda
