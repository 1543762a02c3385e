#pragma once

#include <filesystem>
#include <string_view>

// Each target gives some bytes to the product. It may refuse them with an `Error`, and anything else is a finding.

namespace sardonyx::fuzz {

/// Outlines the file as `onnx_run inspect` does, and loads it.
void load_model(std::string_view file);

/// Loads a model unoptimised and optimised, and runs it on the defaults of its inputs, and on several sizes of the
/// others.
void run_model(std::string_view file);

/// Reads the file as `.npy`, as `.npz`, as each kind of `.pb`, and as an image.
void read_tensor_file(std::string_view file);

/// Reads the file as CSV and as JSON, for several sets of inputs.
void read_text_file(std::string_view file);

/// A path of this process's own, whose folder is removed at exit.
std::filesystem::path scratch_path(std::string_view name);

std::filesystem::path write_scratch_file(std::string_view name, std::string_view contents);

}  // namespace sardonyx::fuzz
