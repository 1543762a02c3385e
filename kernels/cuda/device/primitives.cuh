#pragma once

// All that kernels may use of the GPU beyond C++, <cmath>, the conversions of cuda_fp16.h and cuda_bf16.h, and
// threadIdx, blockIdx, blockDim and gridDim. The tests bring a host form of each, and so run the same kernels.

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace sardonyx::cuda {

inline constexpr int kWarpSize = 32;

/// Stands for floats of which tensor cores read only the sign, the exponent and 10 bits of mantissa.
struct Tf32 {
    std::uint32_t bits;
};

}  // namespace sardonyx::cuda

#ifdef __CUDACC__

#define SARDONYX_DEVICE __device__ __forceinline__
#define SARDONYX_DEVICE_CALL inline __device__ __noinline__

namespace sardonyx::cuda {

/// What CUDA's calls know a `__global__` function by, which has that launch bound.
template <auto kFunction, int kMaxThreads>
const void* function_address() {
    return reinterpret_cast<const void*>(kFunction);
}

// Shared memory. It starts undefined.

/// The block's one object of this type. Beside dynamic shared memory, all of them may take 1 KiB.
template <typename T>
SARDONYX_DEVICE T& static_shared() {
    __shared__ __align__(16) std::byte memory[sizeof(T)];
    return *reinterpret_cast<T*>(memory);
}

/// The `shared_bytes` of the grid.
template <typename T>
SARDONYX_DEVICE T* dynamic_shared() {
    extern __shared__ __align__(128) std::byte dynamic_memory[];
    return reinterpret_cast<T*>(dynamic_memory);
}

// Every thread of the block or the warp must take part in these, unless it has returned.

SARDONYX_DEVICE void barrier() {
    __syncthreads();
}

/// The value that a lane has, which must not have returned. For numbers of 4 or 8 bytes.
template <typename Number>
SARDONYX_DEVICE Number shuffle(Number value, int lane) {
    return __shfl_sync(~0U, value, lane);
}

template <typename Number>
SARDONYX_DEVICE Number shuffle_xor(Number value, int distance) {
    return __shfl_xor_sync(~0U, value, distance);
}

/// A bit for each lane.
SARDONYX_DEVICE std::uint32_t ballot(bool vote) {
    return __ballot_sync(~0U, vote);
}

// Asynchronous copies.

SARDONYX_DEVICE std::uint32_t shared_address(const void* pointer) {
    return static_cast<std::uint32_t>(__cvta_generic_to_shared(pointer));
}

/// Starts to copy 16 aligned bytes to shared memory. Unless `is_valid` they are zeros, and nothing is read.
SARDONYX_DEVICE void copy_async(void* shared, const void* global, bool is_valid = true) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)), "l"(global),
                 "r"(is_valid ? 16 : 0)
                 : "memory");
}

/// Makes a group of this thread's copies since the last one.
SARDONYX_DEVICE void commit_copies() {
    asm volatile("cp.async.commit_group;" ::: "memory");
}

/// Waits for all of this thread's groups but the latest `kPending`. Other threads see the bytes after a barrier.
template <int kPending = 0>
SARDONYX_DEVICE void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

// Tensor cores. All 32 lanes must take part.

/// Four matrices of 8 rows of 16 aligned bytes, from shared memory. Lanes 8i to 8i+7 give the rows of matrix i, and
/// lane l receives word l%4 of row l/4. Transposing is for elements of 16 bits.
template <bool kTransposed = false>
SARDONYX_DEVICE void load_matrices(std::uint32_t (&to)[4], const void* row) {
    if constexpr (kTransposed) {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(shared_address(row))
                     : "memory");
    } else {
        asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                     : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                     : "r"(shared_address(row))
                     : "memory");
    }
}

// An instruction's name has to be a literal.
#define SARDONYX_MMA(name, sum)                                                                    \
    asm volatile("mma.sync.aligned." name " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
                 : sum(sums[0]), sum(sums[1]), sum(sums[2]), sum(sums[3])                          \
                 : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right_low), "r"(right_high))

/// 16x8 sums += 16 rows times 8 columns, each of 8 words of `Element`. With g = lane / 4 and t = lane % 4, a lane has
///
///     left[0], left[2]         words t and t + 4 of row g        sums[0], sums[1]   row g, columns 2t and 2t + 1
///     left[1], left[3]         those of row g + 8                sums[2], sums[3]   those of row g + 8
///     right_low, right_high    those of column g
///
/// `Element` is `__half`, `__nv_bfloat16` or `Tf32`. Products are exact, and sums round towards zero.
template <typename Element>
SARDONYX_DEVICE void mma(float (&sums)[4], const std::uint32_t (&left)[4], std::uint32_t right_low,
                         std::uint32_t right_high) {
    if constexpr (std::is_same_v<Element, __half>) {
        SARDONYX_MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f");
    } else if constexpr (std::is_same_v<Element, __nv_bfloat16>) {
        SARDONYX_MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f");
    } else {
        static_assert(std::is_same_v<Element, Tf32>);
        SARDONYX_MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f");
    }
}

/// The same for `int8_t`.
SARDONYX_DEVICE void mma(std::int32_t (&sums)[4], const std::uint32_t (&left)[4], std::uint32_t right_low,
                         std::uint32_t right_high) {
    SARDONYX_MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r");
}

#undef SARDONYX_MMA

// One thread's own instructions.

/// `sum` plus the products of four pairs of signed bytes.
SARDONYX_DEVICE std::int32_t dp4a(std::uint32_t left, std::uint32_t right, std::int32_t sum) {
    return __dp4a(static_cast<int>(left), static_cast<int>(right), sum);
}

/// Byte i of the result is the one of the eight that the i-th digit of `choice`, in base 16, names.
SARDONYX_DEVICE std::uint32_t permute_bytes(std::uint32_t low, std::uint32_t high, std::uint32_t choice) {
    return __byte_perm(low, high, choice);
}

/// Within 2 units in the last place. A subnormal result is zero.
SARDONYX_DEVICE float fast_exp2(float x) {
    float result;
    asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}

/// Within 1 unit in the last place. Subnormals count as zero.
SARDONYX_DEVICE float fast_reciprocal(float x) {
    float result;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
    return result;
}

/// A product that is rounded, where the compiler would fuse a plain one with the sum that follows.
SARDONYX_DEVICE float rounded_product(float left, float right) {
    return __fmul_rn(left, right);
}

/// For data that is read once, and should not push other data out of the caches.
template <typename Word>
SARDONYX_DEVICE Word load_streaming(const Word* address) {
    return __ldcs(address);
}

/// One store to global memory. In a large kernel, the compiler may break a plain one into words.
SARDONYX_DEVICE void store_whole(uint4* address, uint4 value) {
    __stwb(address, value);
}

/// These return the old value. For `int`, `unsigned` and `unsigned long long`, and the maximum also `long long`.
template <typename Integer>
SARDONYX_DEVICE Integer atomic_add(Integer* address, Integer value) {
    return atomicAdd(address, value);
}

template <typename Integer>
SARDONYX_DEVICE Integer atomic_max(Integer* address, Integer value) {
    return atomicMax(address, value);
}

// Dependent launch: from Hopper on, a kernel may start while the one before it still runs.

SARDONYX_DEVICE void let_next_kernel_start() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Until this, a thread may read only weights, and write only shared memory. No pointer may be `__restrict__`, which
/// would let the compiler load from it earlier.
SARDONYX_DEVICE void wait_for_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace sardonyx::cuda

#endif
