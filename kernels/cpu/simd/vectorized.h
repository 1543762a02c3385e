#pragma once

#include "core/platform/cpu_features.h"

namespace sardonyx::cpu {

// Each works on a local copy, whose captures stay in registers though a store of bytes could alias anything.
#if defined(__x86_64__)
template <typename Loops>
[[gnu::target("avx2,fma,bmi2"), gnu::flatten]] void run_with_avx2(const Loops& given) {
    const Loops loops = given;
    loops();
}

template <typename Loops>
[[gnu::target("avx2,fma,bmi2,avx512f,avx512vl,avx512dq,avx512bw"), gnu::flatten]] void run_with_avx512(
    const Loops& given) {
    const Loops loops = given;
    loops();
}
#endif

/// Has the compiler vectorise plain loops once for each instruction set, and runs the active form. That suits loops on
/// any type whose results do not depend on the width of a vector. It should capture by value.
template <typename Loops>
void vectorized(Loops loops) {
#if defined(__x86_64__)
    static const InstructionSet kActive = active_instruction_set();
    if (kActive != InstructionSet::kPortable) {
        return kActive == InstructionSet::kAvx512 ? run_with_avx512(loops) : run_with_avx2(loops);
    }
#endif
    loops();
}

}  // namespace sardonyx::cpu
