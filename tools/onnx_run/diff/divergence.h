#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/onnx_run/diff/side.h"
#include "tools/onnx_run/values/comparison.h"

namespace onnx_run {

/// Two ways to run one model on the same inputs.
struct Contest {
    sardonyx::GraphOutline graph;  ///< As the file has it.
    std::vector<sardonyx::NamedValue> inputs;
    std::unique_ptr<Side> candidate;
    std::unique_ptr<Side> reference;
    Tolerance tolerance;
};

/// Where their results first differ.
struct Divergence {
    std::string node;  ///< As the file has it.
    std::string value;
    std::string difference;

    // What computes the value on each side, such as `Conv+Relu on cpu`.
    std::string candidate_form;
    std::string reference_form;

    /// The pass without which they agree there. Nothing if the kernels themselves differ.
    std::optional<std::string> pass;
    std::vector<std::string> rules;  ///< Those that apply somewhere in the model only with that pass.
};

/// Nothing if every value that both sides compute agrees.
std::optional<Divergence> find_divergence(const Contest& contest);

}  // namespace onnx_run
