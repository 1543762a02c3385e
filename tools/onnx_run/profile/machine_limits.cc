#include "tools/onnx_run/profile/machine_limits.h"

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <span>
#include <thread>
#include <vector>

#include "core/platform/virtual_memory.h"

namespace onnx_run {
namespace {

using sardonyx::kHugePageSize;

// Enough independent chains to hide the latency of every pipe, and few enough for sixteen registers.
constexpr size_t kChains = 12;
constexpr size_t kMultiplyAddSteps = 4'000'000;

// One stream leaves the memory system idle between misses.
constexpr size_t kStreams = 4;

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

/// Makes the compiler compute a value that nothing reads.
template <typename Value>
[[gnu::always_inline]] inline void keep(const Value& value) {
    asm volatile("" : : "m"(value));
}

// These two loops are inlined into one function for each instruction set, and take on its target.
template <typename Vector>
[[gnu::always_inline]] inline void multiply_add() {
    // Every chain converges on 1, so none meets an infinity or a denormal.
    const volatile float opaque_half = 0.5F;
    const Vector half = Vector{} + opaque_half;
    std::array<Vector, kChains> chains{};
#pragma GCC unroll kChains
    for (Vector& chain : chains) {
        chain += opaque_half;
    }
    for (size_t step = 0; step < kMultiplyAddSteps; ++step) {
#pragma GCC unroll kChains
        for (Vector& chain : chains) {
            chain = (chain * half) + half;
        }
    }
    Vector total{};
#pragma GCC unroll kChains
    for (const Vector& chain : chains) {
        total += chain;
    }
    keep(total);
}

template <typename Vector>
[[gnu::always_inline]] inline void read_streams(std::span<const std::byte> bytes) {
    const size_t stream_bytes = bytes.size() / kStreams;
    std::array<Vector, kStreams> sums{};
    for (size_t offset = 0; offset < stream_bytes; offset += sizeof(Vector)) {
#pragma GCC unroll kStreams
        for (size_t stream = 0; stream < kStreams; ++stream) {
            Vector loaded;
            std::memcpy(&loaded, &bytes[(stream * stream_bytes) + offset], sizeof(Vector));
            sums[stream] += loaded;
        }
    }
    Vector total{};
#pragma GCC unroll kStreams
    for (const Vector& sum : sums) {
        total += sum;
    }
    keep(total);
}

void multiply_add_portable() {
    multiply_add<Floats4>();
}

void read_portable(std::span<const std::byte> bytes) {
    read_streams<Floats4>(bytes);
}

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void multiply_add_avx2() {
    multiply_add<Floats8>();
}

[[gnu::target("avx2,fma")]] void read_avx2(std::span<const std::byte> bytes) {
    read_streams<Floats8>(bytes);
}

[[gnu::target("avx512f")]] void multiply_add_avx512() {
    multiply_add<Floats16>();
}

[[gnu::target("avx512f")]] void read_avx512(std::span<const std::byte> bytes) {
    read_streams<Floats16>(bytes);
}

// In assembly, so that the compiler cannot see that every step multiplies the same bytes.
[[gnu::target("avx2")]] void multiply_bytes_avx2() {
    std::array<Floats8, kChains> chains{};
    for (size_t step = 0; step < kMultiplyAddSteps; ++step) {
#pragma GCC unroll kChains
        for (Floats8& chain : chains) {
            Floats8 products;
            asm volatile("vpmaddubsw %2, %2, %1; vpmaddwd %2, %1, %1; vpaddd %1, %0, %0"
                         : "+x"(chain), "=&x"(products)
                         : "x"(Floats8{}));
        }
    }
}

[[gnu::target("avx512f")]] void multiply_bytes_vnni() {
    std::array<Floats16, kChains> chains{};
    for (size_t step = 0; step < kMultiplyAddSteps; ++step) {
#pragma GCC unroll kChains
        for (Floats16& chain : chains) {
            asm volatile("vpdpbusd %1, %1, %0" : "+v"(chain) : "v"(Floats16{}));
        }
    }
}
#endif

struct InstructionSet {
    std::string_view name;
    size_t lanes;
    void (*multiply_add)();
    void (*read)(std::span<const std::byte>);
};

InstructionSet widest_instruction_set() {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) {
        return {.name = "avx512", .lanes = 16, .multiply_add = multiply_add_avx512, .read = read_avx512};
    }
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        return {.name = "avx2", .lanes = 8, .multiply_add = multiply_add_avx2, .read = read_avx2};
    }
#endif
    return {.name = "portable", .lanes = 4, .multiply_add = multiply_add_portable, .read = read_portable};
}

/// The shortest time in which all the threads, started together, finished `work`. Noise only ever adds time.
double best_seconds(size_t threads, int trials, const std::function<void(size_t thread)>& work) {
    using Clock = std::chrono::steady_clock;
    std::vector<Clock::time_point> boundaries;
    boundaries.reserve(static_cast<size_t>(trials) + 1);
    std::barrier boundary(static_cast<std::ptrdiff_t>(threads), [&]() noexcept { boundaries.push_back(Clock::now()); });

    std::vector<std::jthread> workers;
    workers.reserve(threads);
    for (size_t thread = 0; thread < threads; ++thread) {
        workers.emplace_back([&, thread] {
            boundary.arrive_and_wait();
            for (int trial = 0; trial < trials; ++trial) {
                work(thread);
                boundary.arrive_and_wait();
            }
        });
    }
    workers.clear();

    Clock::duration best = Clock::duration::max();
    for (size_t end = 1; end < boundaries.size(); ++end) {
        best = std::min(best, boundaries[end] - boundaries[end - 1]);
    }
    return std::chrono::duration<double>(best).count();
}

}  // namespace

std::string_view measured_instruction_set() {
    return widest_instruction_set().name;
}

double measure_peak_flops(size_t threads, int trials) {
    const InstructionSet instruction_set = widest_instruction_set();
    const size_t operations = 2 * instruction_set.lanes * kChains * kMultiplyAddSteps * threads;
    const double seconds = best_seconds(threads, trials, [&](size_t) { instruction_set.multiply_add(); });
    return static_cast<double>(operations) / seconds;
}

double measure_peak_int8_operations([[maybe_unused]] size_t threads, [[maybe_unused]] int trials) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        const bool has_vnni = __builtin_cpu_supports("avx512vnni") != 0;
        const auto multiply = has_vnni ? multiply_bytes_vnni : multiply_bytes_avx2;
        const size_t operations =
            2 * (has_vnni ? sizeof(Floats16) : sizeof(Floats8)) * kChains * kMultiplyAddSteps * threads;
        return static_cast<double>(operations) / best_seconds(threads, trials, [&](size_t) { multiply(); });
    }
#endif
    return 0;
}

double measure_read_bandwidth(size_t threads, size_t buffer_bytes, int trials) {
    const InstructionSet instruction_set = widest_instruction_set();
    const size_t pages_per_thread = std::max<size_t>(1, buffer_bytes / kHugePageSize / threads);
    const size_t bytes_per_thread = pages_per_thread * kHugePageSize;
    const size_t total_bytes = bytes_per_thread * threads;
    const std::unique_ptr<void, decltype(&std::free)> memory(std::aligned_alloc(kHugePageSize, total_bytes),
                                                             &std::free);
    if (!memory) {
        throw std::bad_alloc();
    }

    const std::span bytes(static_cast<std::byte*>(memory.get()), total_bytes);
    sardonyx::prefer_huge_pages(bytes);  // Small pages give a slightly lower figure.
    const auto share = [&](size_t thread) { return bytes.subspan(thread * bytes_per_thread, bytes_per_thread); };
    // Pages that were never written are all one page of zeros, which would be read from the cache.
    best_seconds(threads, 1, [&](size_t thread) { std::ranges::fill(share(thread), std::byte{0x3c}); });
    const double seconds = best_seconds(threads, trials, [&](size_t thread) { instruction_set.read(share(thread)); });
    return static_cast<double>(total_bytes) / seconds;
}

}  // namespace onnx_run
