#include "quantization/rounding/code_store.h"

#include <algorithm>
#include <cmath>

#include "quantization/rounding/outlier_factors.h"

namespace sardonyx::quantization {

const WeightCodes* CodeStore::codes_of(const Layer& layer, Form form) {
    const auto [entry, is_new] = codes_.try_emplace({&layer, form});
    std::optional<WeightCodes>& coded = entry->second;
    if (is_new && form == Form::kInt4Blocks) {
        coded = code_blocks(layer, 4, hints_for_product(layer), pool_);
    } else if (is_new && form == Form::kInt8Blocks) {
        // Without hints, tied weights get the same codes.
        coded = code_blocks(layer, 8, {}, pool_);
    } else if (is_new) {
        const bool is_convolution = layer.kind == Layer::Kind::kConvolution;
        DataHints hints = is_convolution ? hints_for_convolution(layer, form) : hints_for_product(layer);
        if (form == Form::kInt8Dynamic) {
            hints.outlier_factors = outlier_factors(layer, source_);
        }
        coded = code_channels(layer, hints, pool_);
    }
    return coded ? &*coded : nullptr;
}

ByteCoding CodeStore::coding_of(const std::string& value) {
    const auto [entry, is_new] = codings_.try_emplace(value);
    if (is_new) {
        entry->second = calibration_.at(value).best_coding();
    }
    return entry->second;
}

std::vector<float> CodeStore::bias_of(const Layer& convolution) const {
    const proto::Node& node = *convolution.nodes.front();
    std::vector<float> bias(convolution.channels());
    if (const Tensor* given = node.input_size() > 2 ? source_.constant(node.input(2)) : nullptr) {
        const Tensor numbers = as_float32(*given);
        std::copy_n(numbers.values<float>().begin(), std::min(bias.size(), numbers.element_count()), bias.begin());
    }
    return bias;
}

DataHints CodeStore::hints_for_product(const Layer& layer) const {
    DataHints hints;
    for (const proto::Node* node : layer.nodes) {
        const auto watched = calibration_.find(node->input(0));
        const std::vector<float> squares =
            watched != calibration_.end() ? watched->second.mean_squares() : std::vector<float>();
        if (std::ssize(squares) == layer.depth()) {
            hints.mean_squares.resize(squares.size());
            std::ranges::transform(squares, hints.mean_squares, hints.mean_squares.begin(), std::plus());
        }
    }
    return hints;
}

DataHints CodeStore::hints_for_convolution(const Layer& layer, Form form) {
    if (form != Form::kInt8Static) {
        return {};
    }
    const proto::Node& node = *layer.nodes.front();
    const std::int64_t group_inputs = layer.weights.shape()[1];
    const std::vector<float> means = calibration_.at(node.input(0)).means();
    DataHints hints;
    if (std::ssize(means) == group_inputs * integer_attribute(node, "group", 1)) {
        for (const float mean : means) {
            hints.means.insert(hints.means.end(), layer.depth() / group_inputs, mean);
        }
    }
    // The bias is stored in steps of both scales. That of a filter which is nearly zero would overflow its int32.
    constexpr float kMostBiasSteps = 1 << 30;
    const float data_scale = coding_of(node.input(0)).scale;
    for (const float bias : bias_of(layer)) {
        hints.least_scales.push_back(std::max(std::abs(bias) / kMostBiasSteps, 1e-36F) / data_scale);
    }
    return hints;
}

}  // namespace sardonyx::quantization
