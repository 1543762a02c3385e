#pragma once

#include "quantization/model_edits/rewrites.h"
#include "quantization/trials/judge.h"

namespace sardonyx::quantization {

/// Makes a model's forms for any choice of its layers' rungs.
class Quantizer {
public:
    /// `samples` may be empty. Throws if the model has nothing to quantise.
    Quantizer(const SourceModel& source, const LayerRules& rules, std::span<const Sample> samples, ThreadPool& pool,
              const Progress& progress);

    [[nodiscard]] std::span<const Layer> layers() const { return layers_; }

    /// What serves when no error is asked for.
    Choice usual_choice();

    EncodedModel rewrite(const Choice& choice);

private:
    [[nodiscard]] FormsByNode forms_of(const Choice& choice) const;
    void choose_watched_values();
    void calibrate(std::span<const Sample> samples, ThreadPool& pool, const Progress& progress);
    void round_weights(const Progress& progress);

    const SourceModel& source_;
    bool is_float16_;
    std::vector<Layer> layers_;
    ValueTypes types_;  // Only for float16.
    Calibration calibration_;
    CodeStore codes_;
    Float16Weights float16_weights_;
};

}  // namespace sardonyx::quantization
