#pragma once

#include <string>
#include <vector>

#include "quantization/trials/samples.h"
#include "sardonyx/quantization.h"
#include "sardonyx/session.h"

namespace sardonyx::quantization {

using Progress = std::function<void(std::string_view stage, double fraction)>;

/// Holds what the original model gives for the samples, and measures other forms against that.
class Judge {
public:
    Judge(const Session& original, std::vector<Sample> samples, std::vector<std::string> outputs,
          const Progress& progress);

    [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }

    /// As `QuantizeReport::error`, on at most that many of the samples, evenly spaced. For an output that is not of
    /// floats, it is the share of the elements that change.
    [[nodiscard]] double error_of(const Session& candidate, size_t most_samples = SIZE_MAX) const;

    /// The median of several runs of the first sample.
    [[nodiscard]] double milliseconds_of(const Session& session) const;

private:
    std::vector<Sample> samples_;
    std::vector<std::string> outputs_;
    std::vector<std::vector<Value>> expected_;
};

}  // namespace sardonyx::quantization
