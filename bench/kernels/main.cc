// Times single kernels on one thread. The baselines use AVX2, so SARDONYX_MAX_ISA=avx2 compares like with like.

#include <benchmark/benchmark.h>

#include <cstdio>
#include <exception>
#include <string>

#include "core/platform/cpu_features.h"

int main(int argc, char** argv) {
    benchmark::SetDefaultTimeUnit(benchmark::kMicrosecond);
    benchmark::Initialize(&argc, argv);
    if (benchmark::ReportUnrecognizedArguments(argc, argv)) {
        return 2;
    }
    try {
        benchmark::AddCustomContext("instruction_set", std::string(to_string(sardonyx::active_instruction_set())));
        benchmark::RunSpecifiedBenchmarks();
        benchmark::Shutdown();
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "kernel_benchmarks: %s\n", error.what());
        return 1;
    }
}
