#pragma once

#include <memory>

#include "tools/onnx_run/command_line.h"
#include "tools/onnx_run/report.h"

namespace onnx_run {

std::unique_ptr<Verb> make_run_verb();
std::unique_ptr<Verb> make_chat_verb();
std::unique_ptr<Verb> make_serve_verb();
std::unique_ptr<Verb> make_test_verb();
std::unique_ptr<Verb> make_inspect_verb();
std::unique_ptr<Verb> make_optimize_verb();
std::unique_ptr<Verb> make_quantize_verb();
std::unique_ptr<Verb> make_bench_verb();
std::unique_ptr<Verb> make_profile_verb();
std::unique_ptr<Verb> make_diff_verb();
std::unique_ptr<Verb> make_providers_verb();

}  // namespace onnx_run
