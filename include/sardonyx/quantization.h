#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sardonyx/export.h"
#include "sardonyx/session_options.h"
#include "sardonyx/value.h"

// Later releases may add fields at the end of these structs.

namespace sardonyx {

enum class Precision : std::uint8_t { kFloat16 = 0, kInt8 = 1, kInt4 = 2 };

struct QuantizeOptions {
    Precision precision = Precision::kInt8;

    /// Typical inputs, one run's each. They calibrate int8, guide the rounding of int4, and measure the error. For a
    /// decoder, the tokens are enough.
    std::vector<std::vector<NamedValue>> samples;

    /// Layers stay in wider types until the error on the samples is within this.
    std::optional<double> max_error;

    /// For reading the model and for the trial runs.
    SessionOptions session;

    /// Is told the stage and how far that has come, from 0 to 1. What it throws stops the work, and nothing is written.
    std::function<void(std::string_view stage, double fraction)> progress;
};

/// A layer that is not in the narrowest form of its precision.
struct WidenedLayer {
    std::string node;
    std::string form;
};

struct QuantizeReport {
    std::vector<std::filesystem::path> written;
    std::uint64_t bytes_before = 0;
    std::uint64_t bytes_after = 0;

    /// How many layers have each form, such as `int4 blocks`.
    std::map<std::string, int> forms;
    std::vector<WidenedLayer> widened;

    // These are measured on the samples, or else on random inputs. If the model cannot run on those, they are absent.
    std::optional<double> milliseconds_before;
    std::optional<double> milliseconds_after;

    /// For the output that changes most: the length of the change over the length of the original.
    std::optional<double> error;

    std::string why_unmeasured;
};

/// Writes a smaller form of a model as plain ONNX, with the same inputs and outputs. If `model` is a folder, `output`
/// becomes one too, with copies of its settings and tokenizer. If `max_error` cannot be met, it throws and writes
/// nothing.
SARDONYX_API QuantizeReport quantize(const std::filesystem::path& model, const std::filesystem::path& output,
                                     const QuantizeOptions& options);

}  // namespace sardonyx
