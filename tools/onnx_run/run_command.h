#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sardonyx/session_options.h"

namespace onnx_run {

/// The arguments of `onnx_run run`.
struct RunRequest {
    std::string model;
    std::vector<std::string> input_files;   ///< Each is `[NAME=]FILE`.
    std::vector<std::string> input_shapes;  ///< Each is `[NAME=]SHAPE`.
    std::uint32_t seed = 0;
    std::string output_folder;  ///< Empty when the outputs are only to be shown.
    std::string output_format = "npy";
};

/// Runs a model once, and prints a summary.
void run_model(const RunRequest& request, const sardonyx::SessionOptions& options);

}  // namespace onnx_run
