#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/onnx_run/diff/side.h"
#include "tools/onnx_run/report.h"

// Finding where NaN and infinities come from.

namespace onnx_run {

struct NonFiniteCounts {
    std::size_t nans = 0;
    std::size_t infinities = 0;
    std::size_t elements = 0;

    static NonFiniteCounts of(const sardonyx::Value& value);

    [[nodiscard]] bool any() const { return nans + infinities > 0; }
};

/// As `3 NaN and 1 infinite of 100 elements`.
std::string to_string(const NonFiniteCounts& counts);

/// Where such numbers first appear.
struct NonFiniteOrigin {
    std::string node;  ///< Empty if the value is an input or an initializer.
    std::string value;
    NonFiniteCounts counts;
    std::string fusion;                    ///< What computes the value, if only the optimised graph makes them.
    std::vector<std::string> operands;     ///< The range of each value that the node reads.
    std::optional<std::string> turns_nan;  ///< The later node that makes NaN of an infinity from here.
};

/// Follows the NaN of `output`, or else its infinities, back through the values that have some. So an attention mask's
/// infinities, which end at the softmax, are passed over. Without an output, it finds the first in the whole graph.
std::optional<NonFiniteOrigin> trace_non_finite(const sardonyx::GraphOutline& graph, const Side& side,
                                                const std::vector<sardonyx::NamedValue>& inputs,
                                                const std::optional<std::string>& output);

struct NonFiniteFlags {
    bool is_asked = false;

    void declare(Flags& flags);

    /// Traces the first output with NaN or else an infinity, or any value if asked to. Returns whether the model itself
    /// makes NaN that reaches an output.
    bool explain(const std::string& model, const SessionFlags& flags, const std::vector<sardonyx::NamedValue>& inputs,
                 const std::vector<sardonyx::NamedValue>& outputs, Report& report) const;
};

}  // namespace onnx_run
