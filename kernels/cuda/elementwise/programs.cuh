#pragma once

#include "kernels/cuda/device/activation.cuh"
#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/elementwise/elementwise.h"

// Elementwise work on floats of up to 32 bits, at the speed of memory.

namespace sardonyx::cuda {

/// The pieces that one thread has. Those of a block are adjacent.
template <int kPieces>
struct ThreadPieces {
    static constexpr int kThreads = 128;
    static constexpr int kPerBlock = kThreads * kPieces;

    int64_t first;
    int lengths[kPieces];

    SARDONYX_DEVICE explicit ThreadPieces(const Pieces& pieces)
        : first(static_cast<int64_t>(blockIdx.x) * kPerBlock + threadIdx.x) {
#pragma unroll
        for (int index = 0; index < kPieces; ++index) {
            lengths[index] = pieces.length(first + index * kThreads);
        }
    }

    template <typename T, int kLanes>
    SARDONYX_DEVICE void load(const void* data, const Locator& tensor, Piece<T, kLanes> (&loaded)[kPieces]) const {
#pragma unroll
        for (int index = 0; index < kPieces; ++index) {
            const T* const address = static_cast<const T*>(data) + tensor.offset(first + index * kThreads);
            loaded[index] = Piece<T, kLanes>::load(address, tensor.step(), lengths[index]);
        }
    }

    template <typename T, int kCount>
    SARDONYX_DEVICE void store(void* data, const Locator& tensor, const float (&values)[kCount]) const {
        constexpr int kLanes = kCount / kPieces;
#pragma unroll
        for (int index = 0; index < kPieces; ++index) {
            T* const address = static_cast<T*>(data) + tensor.offset(first + index * kThreads);
            Piece<T, kLanes>::of_floats(values + index * kLanes).store(address, tensor.step(), lengths[index]);
        }
    }
};

struct ProgramStep {
    UnaryFunction unary;
    BinaryKind binary = BinaryKind::kAdd;
    bool is_binary = false;
    bool is_input_first = false;
};

template <int kCount>
SARDONYX_DEVICE void apply_binary_step(const ProgramStep& step, float (&values)[kCount], float (&others)[kCount]) {
    using enum BinaryKind;
    if (step.is_input_first) {
#pragma unroll
        for (int index = 0; index < kCount; ++index) {
            const float value = values[index];
            values[index] = others[index];
            others[index] = value;
        }
    }
    if (!combine_if_among<kAdd, kMultiply, kSubtract, kDivide, kMin, kMax, kPRelu>(step.binary, values, others)) {
#pragma unroll
        for (int index = 0; index < kCount; ++index) {
            values[index] = apply_binary_by_call(step.binary, values[index], others[index]);
        }
    }
}

template <int kCount>
SARDONYX_DEVICE void apply_unary_step(const UnaryFunction& function, float (&values)[kCount]) {
    using enum UnaryKind;
    if (!activate_if_among<kRelu, kGelu, kSwish, kClamp, kGeluTanh, kSigmoid, kHardSwish, kHardSigmoid, kLeakyRelu,
                           kTanh, kExp, kSquare, kNegate, kAbs>(function, values)) {
#pragma unroll
        for (float& value : values) {
            value = apply_unary_by_call(function, value);
        }
    }
}

/// Interprets a program. A step is chosen once for all of a thread's values, which stay in registers, and operands are
/// loaded two steps ahead. So a bias, a residual and the first input are all on their way at once.
template <typename T>
struct ProgramPass {
    static constexpr int kPieces = 2;
    static constexpr int kLanes = kPackLanes<T>;
    static constexpr int kThreads = ThreadPieces<kPieces>::kThreads;
    static constexpr int kResidentBlocks = 5;

    Pieces pieces;
    int step_count = 0;
    int read_count = 0;
    std::array<std::uint8_t, kMaxProgramSteps + 1> reads{};  ///< The inputs in the order in which they are needed.
    std::array<ProgramStep, kMaxProgramSteps> steps{};
    Locator output;
    std::array<Locator, kMaxProgramInputs> inputs{};

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const ThreadPieces<kPieces> own(pieces);
        if (own.lengths[0] == 0) {
            return;
        }
        Piece<T> start[kPieces]{};
        Piece<T> next[kPieces]{};
        Piece<T> later[kPieces]{};
        fetch(at, own, 0, start);
        fetch(at, own, 1, next);
        fetch(at, own, 2, later);
        float values[kPieces * kLanes];
        unpack_all(start, values);

        int read = 3;
#pragma unroll 1
        for (int index = 0; index < step_count; ++index) {
            const ProgramStep& step = steps[index];
            if (!step.is_binary) {
                apply_unary_step(step.unary, values);
                continue;
            }
            float others[kPieces * kLanes];
            unpack_all(next, others);
            apply_binary_step(step, values, others);
#pragma unroll
            for (int piece = 0; piece < kPieces; ++piece) {
                next[piece] = later[piece];
            }
            fetch(at, own, read++, later);
        }
        own.template store<T>(at.output, output, values);
    }

    SARDONYX_DEVICE void fetch(const Addresses& at, const ThreadPieces<kPieces>& own, int read,
                               Piece<T> (&loaded)[kPieces]) const {
        if (read < read_count) {
            own.load(at.inputs[reads[read]], inputs[reads[read]], loaded);
        }
    }
};

/// Between float32 and 16 bits. Pieces of four keep a warp's accesses free of gaps on both sides.
template <typename From, typename To>
struct FloatCast {
    static constexpr int kPieces = 4;
    static constexpr int kLanes = 4;
    static constexpr int kThreads = ThreadPieces<kPieces>::kThreads;

    Pieces pieces;
    Locator output;
    Locator input;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        const ThreadPieces<kPieces> own(pieces);
        Piece<From, kLanes> loaded[kPieces];
        own.load(at.inputs[0], input, loaded);
        float values[kPieces * kLanes];
        unpack_all(loaded, values);
        own.template store<To>(at.output, output, values);
    }
};

}  // namespace sardonyx::cuda
