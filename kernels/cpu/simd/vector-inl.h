// A vector of floats, and what Highway lacks for it.
//
// Highway compiles a kernel table once for each instruction set, and flips HWY_TARGET_TOGGLE in between. The guard of
// each `-inl.h` header follows that, so that it is read once for each.

#if defined(SARDONYX_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SARDONYX_VECTOR_INL_H
#undef SARDONYX_VECTOR_INL_H
#else
#define SARDONYX_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

HWY_BEFORE_NAMESPACE();
namespace sardonyx::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

constexpr auto kLanes = static_cast<int64_t>(hn::MaxLanes(Floats()));
constexpr float kInfinity = std::numeric_limits<float>::infinity();

HWY_INLINE Vector splat(float value) {
    return hn::Set(Floats(), value);
}

HWY_INLINE Vector load(const float* source) {
    return hn::LoadU(Floats(), source);
}

HWY_INLINE void store(Vector values, float* destination) {
    hn::StoreU(values, Floats(), destination);
}

/// Highway distrusts the masked moves of AVX2, which AMD's manual allows to fault on a lane that is off. Compilers rely
/// on them all the same, and a detour through the stack is several times slower.
constexpr bool kHasMaskedAccess = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2;

/// Reads up to a vector. Lanes beyond `count` are zero, and their memory is not touched.
HWY_INLINE Vector load_first(const float* source, int64_t count) {
    if (count >= kLanes) {
        return load(source);
    }
    if constexpr (!kHasMaskedAccess) {
        std::array<float, kLanes> lanes{};
        std::copy_n(source, count, lanes.begin());
        return load(lanes.data());
    }
    return hn::MaskedLoad(hn::FirstN(Floats(), count), Floats(), source);
}

HWY_INLINE void store_first(Vector values, float* destination, int64_t count) {
    if (count >= kLanes) {
        store(values, destination);
        return;
    }
    if constexpr (!kHasMaskedAccess) {
        std::array<float, kLanes> lanes{};
        store(values, lanes.data());
        std::copy_n(lanes.begin(), count, destination);
        return;
    }
    hn::BlendedStore(values, hn::FirstN(Floats(), count), Floats(), destination);
}

/// Replaces the lanes beyond `count`.
HWY_INLINE Vector keep_first(Vector values, int64_t count, float filler) {
    return count >= kLanes ? values : hn::IfThenElse(hn::FirstN(Floats(), count), values, splat(filler));
}

/// Calls `body(index, lanes)` for each vector of a row. Only the last can be short, and the others are known not to be.
template <typename Body>
HWY_INLINE void for_each_vector(int64_t count, const Body& body) {
    int64_t index = 0;
    for (; index + kLanes <= count; index += kLanes) {
        body(index, std::integral_constant<int64_t, kLanes>());
    }
    if (index < count) {
        body(index, count - index);
    }
}

/// Makes the compiler finish a value here, in a register. Otherwise GCC interleaves unrolled steps until it runs out
/// of registers and spills sums to the stack.
HWY_INLINE void pin([[maybe_unused]] Vector& values) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
    asm volatile("" : "+v"(values.raw));
#endif
}

/// Hides where a pointer came from. GCC otherwise gives each row of a tile a pointer of its own, on the stack.
template <typename T>
HWY_INLINE T* opaque(T* pointer) {
    asm("" : "+r"(pointer));
    return pointer;
}

/// `sum += left * right`, with the sum staying in its register. GCC otherwise moves the sums of a tile from one
/// register to another, and reloads operands for want of a free one.
HWY_INLINE void add_product(Vector& sum, Vector left, Vector right) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
#else
    sum = hn::MulAdd(left, right, sum);
#endif
}

// Both let a NaN in `values` through. On x86 that takes one instruction, which returns its second operand for a NaN.
constexpr bool kMaxKeepsSecondNan = HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3;

HWY_INLINE Vector at_least(Vector values, Vector low) {
    return kMaxKeepsSecondNan ? hn::Max(low, values) : hn::IfThenElse(values < low, low, values);
}

HWY_INLINE Vector at_most(Vector values, Vector high) {
    return kMaxKeepsSecondNan ? hn::Min(high, values) : hn::IfThenElse(values > high, high, values);
}

HWY_INLINE Vector clamped(Vector values, float low, float high) {
    return at_most(at_least(values, splat(low)), splat(high));
}

// Highway's emulated vectors start from the largest finite number, and so lose an infinity that fills every lane.

HWY_INLINE float largest_lane(Vector values) {
    const bool is_lost = HWY_TARGET == HWY_EMU128 && hn::AllTrue(Floats(), values == splat(-kInfinity));
    return is_lost ? -kInfinity : hn::GetLane(hn::MaxOfLanes(Floats(), values));
}

HWY_INLINE float smallest_lane(Vector values) {
    const bool is_lost = HWY_TARGET == HWY_EMU128 && hn::AllTrue(Floats(), values == splat(kInfinity));
    return is_lost ? kInfinity : hn::GetLane(hn::MinOfLanes(Floats(), values));
}

HWY_INLINE float sum_of_lanes(Vector values) {
    return hn::GetLane(hn::SumOfLanes(Floats(), values));
}

}  // namespace sardonyx::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
