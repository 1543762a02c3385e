#include <array>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "tools/onnx_run/process.h"
#include "tools/onnx_run/verbs/verbs.h"

int main(int argc, char** argv) {
    try {
        onnx_run::prepare_process();
        const auto verbs = std::to_array<onnx_run::NamedVerb>({
            {"run", "Run a model once and summarise its outputs. The word may be left out.", onnx_run::make_run_verb()},
            {"chat", "Talk to a decoder. It comes with the Python package.", onnx_run::make_chat_verb()},
            {"serve", "Serve models over HTTP. It comes with the Python package.", onnx_run::make_serve_verb()},
            {"test", "Check models against expected outputs.", onnx_run::make_test_verb()},
            {"inspect", "Show what a model holds, and what becomes of it.", onnx_run::make_inspect_verb()},
            {"optimize", "Write the optimised model, and say what changed.", onnx_run::make_optimize_verb()},
            {"quantize", "Write the model in float16, int8 or int4.", onnx_run::make_quantize_verb()},
            {"bench", "Measure latency, throughput and memory, or find the best flags.", onnx_run::make_bench_verb()},
            {"profile", "Show where the time and the memory go.", onnx_run::make_profile_verb()},
            {"diff", "Find the node where two levels, providers or engines part.", onnx_run::make_diff_verb()},
            {"providers", "List the providers, and why any cannot start.", onnx_run::make_providers_verb()},
        });
        return onnx_run::execute_command_line(verbs, {argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "onnx_run: %s\n", error.what());
        return EXIT_FAILURE;
    }
}
