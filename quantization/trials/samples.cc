#include "quantization/trials/samples.h"

#include <algorithm>
#include <random>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/tensor_elements.h"
#include "generation/model/decoder_interface.h"

namespace sardonyx::quantization {
namespace {

constexpr std::int64_t kFreeSize = 64;

/// The rows of the smallest constant that an input picks from, through any casts and reshapes.
std::optional<std::int64_t> rows_picked_by(const Edge& indices) {
    std::optional<std::int64_t> least;
    for (const auto& [node, input] : indices.uses()) {
        std::optional<std::int64_t> rows;
        if (node->is("Gather") && input == 1 && node->input(0)->is_constant()) {
            rows = node->input(0)->constant().shape().front();
        } else if (input == 0 && (node->is("Cast") || node->is("Reshape"))) {
            rows = rows_picked_by(*node->output());
        }
        least = rows && least ? std::min(rows, least) : std::max(rows, least);
    }
    return least;
}

Shape usual_shape(const ValueInfo& input) {
    require(input.shape && is_computable(input.element_type), "there are no random values for input '{}'", input.name);
    Shape shape;
    for (const Dimension& axis : input.shape.value()) {
        shape.push_back(axis.size.value_or(shape.empty() ? 1 : kFreeSize));
    }
    return shape;
}

}  // namespace

SampleMaker::SampleMaker(const generation::ModelFolder& folder, const ReadOptions& options) {
    Model model = read_model(folder.file, {.threshold = LogLevel::kError}, options);
    std::map<const Edge*, std::string> names;
    for (size_t index = 0; index < model.inputs.size(); ++index) {
        const ValueInfo& input = model.inputs[index].info;
        names[model.graph.inputs()[index]] = input.name;
        if (!model.inputs[index].default_value) {
            inputs_.push_back(input);
        }
        if (const std::optional<std::int64_t> rows = rows_picked_by(*model.graph.inputs()[index])) {
            table_rows_[input.name] = *rows;
        }
    }
    try {
        generation::fix_switches(model);
        const generation::DecoderInterface interface(model, folder);
        Decoder& decoder = decoder_.emplace(names[interface.tokens], names[interface.mask]);
        for (const Edge* positions : interface.positions) {
            decoder.positions.push_back(names[positions]);
        }
        for (const generation::CachePair& pair : interface.pairs) {
            decoder.empty_pasts[pair.name] = pair.empty_shape;
        }
        judged_outputs_ = {folder.name_of("logits")};
    } catch (const Error& no_decoder) {
        if (no_decoder.code() != ErrorCode::kNotImplemented) {
            throw;
        }
        std::ranges::transform(model.outputs, std::back_inserter(judged_outputs_), &ValueInfo::name);
    }
}

Sample SampleMaker::completed(Sample sample) const {
    const auto tokens = decoder_ ? std::ranges::find(sample, decoder_->tokens, &NamedValue::name) : sample.end();
    if (!decoder_ || tokens == sample.end() || tokens->value.tensor().shape().size() != 2) {
        return sample;
    }
    const Shape shape(tokens->value.tensor().shape());
    for (const ValueInfo& input : inputs_) {
        if (std::ranges::count(sample, input.name, &NamedValue::name) == 0) {
            sample.push_back({input.name, decoder_input(input, *decoder_, shape)});
        }
    }
    return sample;
}

Tensor SampleMaker::decoder_input(const ValueInfo& input, const Decoder& decoder,
                                  std::span<const std::int64_t> tokens) {
    if (const auto past = decoder.empty_pasts.find(input.name); past != decoder.empty_pasts.end()) {
        Shape shape = past->second;
        shape[0] = tokens[0];
        return {input.element_type, shape};
    }
    const bool is_mask = input.name == decoder.mask;
    Shape shape = usual_shape(input);
    if (!is_mask && std::ranges::count(decoder.positions, input.name) == 0) {
        return {input.element_type, shape};
    }
    // Positions may lack the batch's axis, or have one more before it.
    const size_t shared = std::min<size_t>(shape.size(), 2);
    std::ranges::copy(tokens.last(shared), shape.end() - static_cast<std::ptrdiff_t>(shared));
    std::vector<std::int64_t> elements(element_count(shape), 1);
    for (size_t index = 0; !is_mask && index < elements.size(); ++index) {
        elements[index] = static_cast<std::int64_t>(index) % tokens[1];
    }
    return tensor_from_integers(input.element_type, shape, elements);
}

Sample SampleMaker::random() const {
    std::mt19937 generator(0);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same model gets the same report.
    std::uniform_real_distribution<double> uniform(0, 1);
    Sample sample;
    for (const ValueInfo& input : inputs_) {
        if (decoder_ && input.name != decoder_->tokens) {
            continue;
        }
        const Shape shape = usual_shape(input);
        const auto table = table_rows_.find(input.name);
        std::vector<double> elements(element_count(shape), 1);
        for (double& element : elements) {
            if (table != table_rows_.end()) {
                element = std::floor(uniform(generator) * static_cast<double>(table->second));
            } else if (is_float(input.element_type)) {
                element = 2 * uniform(generator) - 1;
            }
        }
        sample.push_back({input.name, tensor_from_doubles(input.element_type, shape, elements)});
    }
    return completed(std::move(sample));
}

}  // namespace sardonyx::quantization
