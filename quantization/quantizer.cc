#include "quantization/quantizer.h"

#include <algorithm>

#include "core/fail.h"
#include "quantization/model_edits/coded_values.h"
#include "quantization/widening.h"

namespace sardonyx::quantization {

Quantizer::Quantizer(const SourceModel& source, const LayerRules& rules, std::span<const Sample> samples,
                     ThreadPool& pool, const Progress& progress)
    : source_(source),
      is_float16_(rules.precision == Precision::kFloat16),
      layers_(find_layers(source, rules)),
      types_(is_float16_ ? source.value_types() : ValueTypes()),
      codes_(source, calibration_, pool) {
    require(
        !layers_.empty(),
        "it has nothing to quantise: that takes a Conv, or a MatMul, Gemm or Gather with at least {} constant weights "
        "of a wider float type",
        kLeastWeights);
    if (!samples.empty()) {
        choose_watched_values();
        calibrate(samples, pool, progress);
    }
    if (!is_float16_) {
        round_weights(progress);
    }
}

void Quantizer::choose_watched_values() {
    for (const auto& [name, type] : types_) {
        if (type == ElementType::kFloat32 && source_.constant(name) == nullptr) {
            calibration_.try_emplace(name);
        }
    }
    std::set<const proto::Node*> static_nodes;
    for (const Layer& layer : layers_) {
        const Form form = layer.ladder.front();
        if (layer.is_nested || (form != Form::kInt8Static && form != Form::kInt4Blocks)) {
            continue;
        }
        for (const proto::Node* node : layer.nodes) {
            calibration_.try_emplace(node->input(0), layer.kind == Layer::Kind::kConvolution ? 1 : -1);
            if (form == Form::kInt8Static) {
                static_nodes.insert(node);
            }
        }
    }
    // With fewer static layers, only some of the same values are coded.
    for (const auto& [value, range_source] : CodedValues(source_.graph(), static_nodes).range_sources) {
        calibration_.try_emplace(value);
    }
}

void Quantizer::calibrate(std::span<const Sample> samples, ThreadPool& pool, const Progress& progress) {
    std::vector<std::string> names;
    std::vector<ValueStatistics*> statistics;
    for (auto& [name, watched] : calibration_) {
        names.push_back(name);
        statistics.push_back(&watched);
    }
    if (names.empty()) {
        return;
    }
    progress("calibrating", 0);
    const Session session = source_.open(source_.encoded(), names);
    for (size_t index = 0; index < samples.size(); ++index) {
        const std::vector<Value> values = session.run(samples[index], names);
        pool.parallel_for(std::ssize(values), 100 * ThreadPool::kCyclesPerThread, [&](WorkRange range) {
            for (std::int64_t value = range.begin; value < range.end; ++value) {
                statistics[value]->add(values[value].tensor());
            }
        });
        progress("calibrating", static_cast<double>(index + 1) / static_cast<double>(samples.size()));
    }
}

void Quantizer::round_weights(const Progress& progress) {
    for (size_t index = 0; index < layers_.size(); ++index) {
        progress("rounding weights", static_cast<double>(index) / static_cast<double>(layers_.size()));
        const Layer& layer = layers_[index];
        require(codes_.codes_of(layer, layer.ladder.front()) != nullptr, "the weights '{}' have NaN or an infinity",
                layer.weights_name);
    }
}

Choice Quantizer::usual_choice() {
    return widen_sensitive_layers(layers_, [&](const Layer& layer) {
        return codes_.codes_of(layer, Form::kInt4Blocks)->relative_error * static_cast<double>(layer.nodes.size());
    });
}

FormsByNode Quantizer::forms_of(const Choice& choice) const {
    FormsByNode forms;
    for (size_t index = 0; index < layers_.size(); ++index) {
        for (const proto::Node* node : layers_[index].nodes) {
            forms.emplace(node, LayerForm{&layers_[index], layers_[index].ladder[choice[index]]});
        }
    }
    return forms;
}

EncodedModel Quantizer::rewrite(const Choice& choice) {
    return is_float16_ ? rewrite_to_float16(source_, forms_of(choice), types_, calibration_, float16_weights_)
                       : rewrite_to_integers(source_, forms_of(choice), codes_);
}

}  // namespace sardonyx::quantization
