#include "core/platform/cpu_features.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <set>
#include <string>
#include <thread>

#include "core/fail.h"
#include "core/platform/cpu_quota.h"

// The features come from the compiler's runtime, not from the cpuinfo library. That exports them as one global struct
// whose layout differs between releases. PyTorch exports its own under the same name, and in a process that has both,
// one of the two then misreads the processor.

namespace sardonyx {
namespace {

constexpr std::array<std::string_view, 3> kSetNames{"portable", "avx2", "avx512"};

/// A name that all hardware threads of one core share.
std::string core_identity(int processor) {
    std::ifstream file(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", processor));
    std::string siblings;
    return std::getline(file, siblings) ? siblings : std::to_string(processor);
}

int cores_in_affinity() {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
        return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
    }
    std::set<std::string> cores;
    for (int processor = 0; processor < CPU_SETSIZE; ++processor) {
        if (CPU_ISSET(processor, &allowed)) {
            cores.insert(core_identity(processor));
        }
    }
    return static_cast<int>(cores.size());
}

}  // namespace

std::string_view to_string(InstructionSet set) {
    return kSetNames[static_cast<std::size_t>(set)];
}

InstructionSet supported_instruction_set() {
#if defined(__x86_64__)
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
        return InstructionSet::kPortable;
    }
    const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
    return avx512 ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
#else
    return InstructionSet::kPortable;
#endif
}

bool has_avx512_vnni() {
#if defined(__x86_64__)
    return __builtin_cpu_supports("avx512vnni") != 0;
#else
    return false;
#endif
}

InstructionSet capped(InstructionSet supported, std::string_view cap) {
    if (cap.empty()) {
        return supported;
    }
    const auto* name = std::ranges::find(kSetNames, cap);
    require(name != kSetNames.end(), "SARDONYX_MAX_ISA is '{}', but must be portable, avx2 or avx512", cap);
    return std::min(supported, static_cast<InstructionSet>(name - kSetNames.begin()));
}

InstructionSet active_instruction_set() {
    static const InstructionSet kActive = [] {
        const char* cap = std::getenv("SARDONYX_MAX_ISA");
        return capped(supported_instruction_set(), cap != nullptr ? cap : "");
    }();
    return kActive;
}

bool multiplies_bfloat16() {
#if defined(__x86_64__)
    return active_instruction_set() == InstructionSet::kAvx512 && __builtin_cpu_supports("avx512bf16");
#else
    return false;
#endif
}

bool float16_conversion_is_free() {
#if defined(__x86_64__)
    return __builtin_cpu_is("amd");
#else
    return false;
#endif
}

std::size_t level2_cache_size() {
    constexpr std::size_t kUsualSize = std::size_t{512} << 10;
    static const auto kReported = sysconf(_SC_LEVEL2_CACHE_SIZE);
    return kReported > 0 ? static_cast<std::size_t>(kReported) : kUsualSize;
}

int available_cores() {
    const double cores = cores_in_affinity();
    // Rounded down, because a throttled worker holds up the whole loop.
    return static_cast<int>(std::clamp(cpu_quota().value_or(cores), 1.0, cores));
}

}  // namespace sardonyx
