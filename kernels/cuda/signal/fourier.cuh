#pragma once

#include <cmath>

#include "kernels/common/fourier_task.h"
#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/team.cuh"

// Vocoders take the phase of bins that are far below the rounding of a float, and doubles are slow on most GPUs. So
// transforms are in integers of 64 bits, and each signal has one exponent.

namespace sardonyx::cuda {

/// Of a root of unity. A signal's sums have as many bits.
inline constexpr int kFractionBits = 62;

struct alignas(16) FixedComplex {
    int64_t real;
    int64_t imaginary;
};

SARDONYX_DEVICE int64_t fixed_product(int64_t left, int64_t right) {
    return static_cast<int64_t>(__int128_t{left} * right >> kFractionBits);
}

/// Writes the roots of unity, clockwise, at the start of the scratch memory. Quarter turns are exact.
struct MakeRoots {
    int64_t tasks;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        constexpr int64_t kOne = int64_t{1} << kFractionBits;
        constexpr int64_t kHalfPi = 0x6487'ED51'10B4'611A;

        // In units of 2^-64 turns, by long division.
        const auto length = static_cast<std::uint64_t>(tasks);
        const std::uint64_t scaled = static_cast<std::uint64_t>(task) << 32;
        const std::uint64_t angle = 0 - (scaled / length << 32 | (scaled % length << 32) / length);
        const std::uint64_t quarter = (angle + kOne / 2) >> kFractionBits;
        const int64_t x = fixed_product(static_cast<int64_t>(angle - (quarter << kFractionBits)), kHalfPi);

        // Taylor's series, up to an eighth of a turn.
        const int64_t square = fixed_product(x, x);
        int64_t cosine = kOne;
        int64_t sine = kOne;
#pragma unroll
        for (int64_t order = 18; order > 0; order -= 2) {
            cosine = kOne - fixed_product(square, cosine) / (order * (order - 1));
            sine = kOne - fixed_product(square, sine) / (order * (order + 1));
        }
        sine = fixed_product(sine, x);
        const FixedComplex root = quarter % 2 == 0 ? FixedComplex{cosine, sine} : FixedComplex{-sine, cosine};
        reinterpret_cast<FixedComplex*>(at.scratch)[task] =
            quarter < 2 ? root : FixedComplex{-root.real, -root.imaginary};
    }
};

/// The exact product of two floats: `digits` times 2^(exponent - 48), whose magnitude is below 2^exponent.
struct ExactProduct {
    static constexpr int kDigits = 48;
    static constexpr int kOfZero = -1000;
    static constexpr int kNotFinite = 1000;

    int64_t digits = 0;
    int exponent = kOfZero;

    static SARDONYX_DEVICE ExactProduct of(float left, float right) {
        if (!std::isfinite(left) || !std::isfinite(right)) {
            return {0, kNotFinite};
        }
        int left_exponent = 0;
        int right_exponent = 0;
        const auto left_digits = static_cast<std::int32_t>(std::frexp(left, &left_exponent) * 0x1p24F);
        const auto right_digits = static_cast<std::int32_t>(std::frexp(right, &right_exponent) * 0x1p24F);
        const int64_t product = int64_t{left_digits} * right_digits;
        return {product, product != 0 ? left_exponent + right_exponent : int{kOfZero}};
    }

    /// In units of 2^unit_exponent.
    [[nodiscard]] SARDONYX_DEVICE int64_t fixed(int unit_exponent) const {
        const int shift = exponent - kDigits - unit_exponent;
        return shift >= 0 ? digits << shift : digits >> least(-shift, 63);
    }
};

/// The input. An inverse is the forward transform between two conjugations.
struct Signals {
    struct Sample {
        ExactProduct real;
        ExactProduct imaginary;
    };

    FourierTask task;
    ElementType type;
    bool has_window;
    int sample_bits;  ///< As many as leave room for the sum of all samples.
    Extent columns;
    size_t exponents_offset;

    /// The largest among the samples of a signal.
    [[nodiscard]] SARDONYX_DEVICE int& exponent_of(const Addresses& at, int64_t signal) const {
        return reinterpret_cast<int*>(at.scratch + exponents_offset)[signal];
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t start_of(int64_t signal, const SignalLayout& layout) const {
        const int64_t column = columns.take_coordinate(signal);
        return signal * layout.row_stride + column * layout.column_stride;
    }

    [[nodiscard]] SARDONYX_DEVICE Sample sample(const Addresses& at, int64_t start, int64_t position) const {
        const bool is_mirrored = task.inverse && !task.output.is_complex && 2 * position > task.length;
        const int64_t index = is_mirrored ? task.length - position : position;
        if (index >= task.input.samples) {
            return {};
        }
        const int64_t offset = start + index * task.input.sample_stride;
        const float weight = has_window ? load_float(type, at.inputs[2], index) : 1;
        const float imaginary = task.input.is_complex ? load_float(type, at.inputs[0], offset + 1) : 0;
        return {ExactProduct::of(load_float(type, at.inputs[0], offset), weight),
                ExactProduct::of(task.inverse != is_mirrored ? -imaginary : imaginary, weight)};
    }
};

struct FindExponents {
    int64_t tasks;
    TeamShape team;
    Signals signals;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t signal, const Team& threads) const {
        const int64_t start = signals.start_of(signal, signals.task.input);
        int exponent = ExactProduct::kOfZero;
        for (int64_t position = threads.rank(); position < signals.task.length; position += threads.size()) {
            const Signals::Sample sample = signals.sample(at, start, position);
            exponent = greatest(exponent, greatest(sample.real.exponent, sample.imaginary.exponent));
        }
        exponent = threads.reduce(exponent, [](int left, int right) { return greatest(left, right); });
        if (threads.rank() == 0) {
            signals.exponent_of(at, signal) = exponent;
        }
    }
};

/// One pass of Stockham's algorithm with any radix, which joins transforms of `done` samples into ones of `joined`. A
/// task is one result. The first pass reads the input and the last writes the output, and between them signals lie in
/// the scratch memory.
struct FourierPass {
    int64_t tasks;
    Signals signals;
    bool is_first;
    int64_t radix;
    int64_t groups;  ///< How many joined transforms a signal has.
    Extent done;
    Extent joined;
    Extent results;  ///< Of a signal.
    size_t source_offset;
    size_t result_offset;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t index) const {
        const int64_t length = signals.task.length;
        int64_t signal = index;
        const int64_t result = results.take_coordinate(signal);
        const int unit_exponent = signals.exponent_of(at, signal) - signals.sample_bits;
        const int64_t start = signals.start_of(signal, signals.task.input);
        const auto read = [&](int64_t position) -> FixedComplex {
            if (!is_first) {
                return reinterpret_cast<const FixedComplex*>(at.scratch + source_offset)[signal * length + position];
            }
            const Signals::Sample sample = signals.sample(at, start, position);
            return {sample.real.fixed(unit_exponent), sample.imaginary.fixed(unit_exponent)};
        };

        int64_t group = result;
        int64_t frequency = joined.take_coordinate(group);
        const int64_t turn = frequency * groups;
        int64_t position = group * done.size() + done.take_coordinate(frequency);
        __int128_t real = 0;
        __int128_t imaginary = 0;
        for (int64_t term = 0, angle = 0; term < radix; ++term, position += groups * done.size()) {
            const FixedComplex x = read(position);
            const FixedComplex root = reinterpret_cast<const FixedComplex*>(at.scratch)[angle];
            real += __int128_t{x.real} * root.real - __int128_t{x.imaginary} * root.imaginary;
            imaginary += __int128_t{x.real} * root.imaginary + __int128_t{x.imaginary} * root.real;
            angle += angle + turn < length ? turn : turn - length;
        }

        const FixedComplex sum{rounded(real), rounded(imaginary)};
        if (groups > 1) {
            reinterpret_cast<FixedComplex*>(at.scratch + result_offset)[index] = sum;
        } else {
            store(at, signal, result, sum);
        }
    }

    static SARDONYX_DEVICE int64_t rounded(__int128_t products) {
        return static_cast<int64_t>((products + (int64_t{1} << (kFractionBits - 1))) >> kFractionBits);
    }

    SARDONYX_DEVICE void store(const Addresses& at, int64_t signal, int64_t bin, const FixedComplex& sum) const {
        const FourierTask& task = signals.task;
        const int exponent = signals.exponent_of(at, signal);
        const auto number = [&](int64_t units) {
            const float value = static_cast<float>(units) / (task.inverse ? static_cast<float>(task.length) : 1);
            return exponent != ExactProduct::kNotFinite ? std::ldexp(value, exponent - signals.sample_bits)
                                                        : std::numeric_limits<float>::quiet_NaN();
        };
        const int64_t place = signals.start_of(signal, task.output) + bin * task.output.sample_stride;
        store_float(signals.type, at.output, place, number(sum.real));
        if (task.output.is_complex) {
            store_float(signals.type, at.output, place + 1, number(task.inverse ? -sum.imaginary : sum.imaginary));
        }
    }
};

}  // namespace sardonyx::cuda
