#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <vector>

#include "core/tensor/shape.h"
#include "generation/model/model_folder.h"
#include "runtime/session/settings.h"

namespace sardonyx::quantization {

using Sample = std::vector<NamedValue>;

/// Knows what a model must be fed.
class SampleMaker {
public:
    SampleMaker(const generation::ModelFolder& folder, const ReadOptions& options);

    [[nodiscard]] bool is_decoder() const { return decoder_.has_value(); }

    /// Those that show the model's quality: for a decoder, only the logits.
    [[nodiscard]] const std::vector<std::string>& judged_outputs() const { return judged_outputs_; }

    /// Gives a decoder's tokens their mask, their positions and an empty past.
    [[nodiscard]] Sample completed(Sample sample) const;

    /// Free sizes are 1 for the batch, and otherwise those of a short text or a small image.
    [[nodiscard]] Sample random() const;

private:
    struct Decoder {
        std::string tokens;
        std::string mask;
        std::vector<std::string> positions;
        std::map<std::string, Shape> empty_pasts;
    };

    static Tensor decoder_input(const ValueInfo& input, const Decoder& decoder, std::span<const std::int64_t> tokens);

    std::vector<ValueInfo> inputs_;
    std::map<std::string, std::int64_t> table_rows_;  // For an input that picks rows of a table.
    std::optional<Decoder> decoder_;
    std::vector<std::string> judged_outputs_;
};

}  // namespace sardonyx::quantization
