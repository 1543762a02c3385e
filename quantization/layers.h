#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "quantization/model_edits/source_model.h"
#include "sardonyx/quantization.h"

namespace sardonyx::quantization {

/// Smaller weights save too little to be worth their error.
inline constexpr size_t kLeastWeights = 1024;

enum class Form : std::uint8_t {
    kInt4Blocks,
    kInt8Blocks,   ///< The data gets a scale for each block too, so an outlier spoils only its own block.
    kInt8Dynamic,  ///< A scale for each channel. The data's range is found in each run.
    kInt8Static,   ///< The same with the range of the samples, as QDQ.
    kFloat16,
    kOriginal,
};

std::string_view form_name(Form form);

/// Constant weights, and the nodes that use them in the same way.
struct Layer {
    enum class Kind : std::uint8_t { kProduct, kConvolution, kTable };

    Kind kind;
    std::string weights_name;
    Tensor weights;

    /// Whether each channel's weights lie together. A table's channels are its rows, and others' are their outputs.
    bool has_channels_first;

    std::vector<const proto::Node*> nodes;
    bool is_nested = false;  ///< Whether some node is in a subgraph, where the samples cannot be watched.
    bool is_last = false;    ///< Whether no other layer reads what comes of it.

    /// The forms that it may have, from the narrowest to `kOriginal`.
    std::vector<Form> ladder;

    [[nodiscard]] std::int64_t channels() const { return weights.shape()[has_channels_first ? 0 : 1]; }
    [[nodiscard]] std::int64_t depth() const { return static_cast<std::int64_t>(weights.element_count()) / channels(); }

    /// Roughly, with scales and zero points.
    [[nodiscard]] double bytes_as(Form form) const;
};

/// A rung of each layer's ladder.
using Choice = std::vector<size_t>;

struct LayerRules {
    Precision precision;
    bool has_samples;
    bool is_decoder;
};

/// In running order. Those that can have no narrower form are left out.
std::vector<Layer> find_layers(const SourceModel& source, const LayerRules& rules);

std::int64_t integer_attribute(const proto::Node& node, std::string_view name, std::int64_t fallback);

}  // namespace sardonyx::quantization
