#pragma once

#include <map>
#include <span>

#include "quantization/rounding/value_statistics.h"
#include "quantization/rounding/weight_codes.h"

namespace sardonyx::quantization {

/// The layers' weights in each form that has been asked for, rounded with what the samples showed of their data.
class CodeStore {
public:
    CodeStore(const SourceModel& source, const Calibration& calibration, ThreadPool& pool)
        : source_(source), calibration_(calibration), pool_(pool) {}

    /// For an integer form. Null if the weights cannot be coded.
    const WeightCodes* codes_of(const Layer& layer, Form form);

    /// Of a value that the samples were watched at.
    ByteCoding coding_of(const std::string& value);

    /// Zeros if the convolution has none.
    [[nodiscard]] std::vector<float> bias_of(const Layer& convolution) const;

private:
    [[nodiscard]] DataHints hints_for_product(const Layer& layer) const;
    DataHints hints_for_convolution(const Layer& layer, Form form);

    const SourceModel& source_;
    const Calibration& calibration_;
    ThreadPool& pool_;
    std::map<std::pair<const Layer*, Form>, std::optional<WeightCodes>> codes_;
    std::map<std::string, ByteCoding> codings_;
};

}  // namespace sardonyx::quantization
