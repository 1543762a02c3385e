#include "quantization/layers.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <tuple>

namespace sardonyx::quantization {
namespace {

using Kind = Layer::Kind;

constexpr std::int64_t kLeastBlockDepth = 32;

bool is_plain_gemm(const proto::Node& node) {
    const auto scales = [](const proto::Attribute& attribute) {
        return attribute.type() == proto::Attribute::FLOAT && attribute.f() != 1;
    };
    return is_standard(node, "Gemm") && integer_attribute(node, "transA", 0) == 0 &&
           std::ranges::none_of(node.attribute(), scales);
}

std::optional<Layer> as_layer(const proto::Node& node, const SourceModel& source) {
    const bool is_table = is_standard(node, "Gather") && integer_attribute(node, "axis", 0) == 0;
    const bool is_convolution = is_standard(node, "Conv");
    if (!is_table && !is_convolution && !is_standard(node, "MatMul") && !is_plain_gemm(node)) {
        return std::nullopt;
    }
    const std::string& name = node.input(is_table ? 0 : 1);
    const Tensor* weights = source.constant(name);
    if (weights == nullptr || (weights->type() != ElementType::kFloat32 && weights->type() != ElementType::kFloat16)) {
        return std::nullopt;
    }
    if (is_convolution) {
        // Even a small one is worth it, because the codes then need not be converted around it.
        return weights->element_count() > 0 ? std::optional(Layer{Kind::kConvolution, name, *weights, true})
                                            : std::nullopt;
    }
    if (weights->shape().size() != 2 || weights->element_count() < kLeastWeights) {
        return std::nullopt;
    }
    return Layer{is_table ? Kind::kTable : Kind::kProduct, name, *weights,
                 is_table || integer_attribute(node, "transB", 0) != 0};
}

class LayerFinder {
public:
    explicit LayerFinder(const SourceModel& source) : source_(source) {}

    std::vector<Layer> find() && {
        collect(source_.graph(), false);
        mark_last(source_.graph(), {});
        return std::move(layers_);
    }

private:
    void collect(const proto::Graph& graph, bool is_nested) {
        for (const proto::Node& node : graph.node()) {
            for (const proto::Attribute& attribute : node.attribute()) {
                collect(attribute.g(), true);
            }
            std::optional<Layer> layer = as_layer(node, source_);
            if (!layer) {
                continue;
            }
            // A convolution's codes depend on its bias, so it shares them with no other.
            const proto::Node* owner = layer->kind == Kind::kConvolution ? &node : nullptr;
            const auto [entry, is_new] = by_use_.try_emplace(
                {layer->weights_name, layer->kind, layer->has_channels_first, owner}, layers_.size());
            Layer& shared = is_new ? layers_.emplace_back(std::move(*layer)) : layers_[entry->second];
            shared.nodes.push_back(&node);
            shared.is_nested |= is_nested;
            by_node_[&node] = entry->second;
        }
    }

    /// `feeding` are the values that reach a later layer.
    void mark_last(const proto::Graph& graph, std::set<std::string> feeding) {
        for (const proto::Node& node : graph.node() | std::views::reverse) {
            const bool feeds =
                std::ranges::any_of(node.output(), [&](const auto& name) { return feeding.contains(name); });
            const auto layer = by_node_.find(&node);
            if (layer != by_node_.end() && !feeds) {
                layers_[layer->second].is_last = true;
            }
            if (layer != by_node_.end() || feeds) {
                add_read_names(node, feeding);
                continue;
            }
            for (const proto::Attribute& attribute : node.attribute()) {
                mark_last(attribute.g(), {});
            }
        }
    }

    const SourceModel& source_;
    std::vector<Layer> layers_;
    std::map<std::tuple<std::string, Kind, bool, const proto::Node*>, size_t> by_use_;
    std::map<const proto::Node*, size_t> by_node_;
};

bool has_constant_bias(const proto::Node& convolution, const SourceModel& source) {
    return convolution.input_size() < 3 || convolution.input(2).empty() ||
           source.constant(convolution.input(2)) != nullptr;
}

/// The form with a scale for each channel, if the layer can have one.
std::optional<Form> channel_form(const Layer& layer, const SourceModel& source, const LayerRules& rules) {
    const bool is_convolution = layer.kind == Kind::kConvolution;
    if (layer.weights.type() != ElementType::kFloat32 ||
        (is_convolution && !has_constant_bias(*layer.nodes.front(), source))) {
        return std::nullopt;
    }
    if (rules.has_samples && !layer.is_nested) {
        return Form::kInt8Static;
    }
    // Finding the range would cost a depthwise or a first convolution more than it gains.
    const bool is_shallow = is_convolution && layer.weights.shape()[1] < 16;
    return is_shallow ? std::nullopt : std::optional(Form::kInt8Dynamic);
}

std::vector<Form> narrow_forms(const Layer& layer, const SourceModel& source, const LayerRules& rules) {
    if (rules.precision == Precision::kFloat16) {
        return layer.weights.type() == ElementType::kFloat32 ? std::vector{Form::kFloat16} : std::vector<Form>();
    }
    if (layer.kind == Kind::kTable) {
        // In blocks, a decoder's table has the very bytes of an output layer that is tied to it.
        return {rules.is_decoder && layer.depth() % kLeastBlockDepth == 0 ? Form::kInt8Blocks : Form::kInt8Dynamic};
    }
    const bool takes_blocks = layer.kind == Kind::kProduct && layer.depth() >= kLeastBlockDepth;
    std::vector<Form> forms;
    if (takes_blocks && rules.precision == Precision::kInt4) {
        // The last layer's error goes straight to the outputs.
        if (!layer.is_last) {
            forms.push_back(Form::kInt4Blocks);
        }
    } else if (!rules.is_decoder) {
        // A decoder's data has outliers thousands of times its usual size, and its requests share their steps.
        if (const std::optional<Form> form = channel_form(layer, source, rules)) {
            forms.push_back(*form);
        }
    }
    if (takes_blocks) {
        forms.push_back(Form::kInt8Blocks);
    }
    return forms;
}

}  // namespace

std::string_view form_name(Form form) {
    constexpr std::array<std::string_view, 6> kNames{"int4 blocks", "int8 blocks", "int8",
                                                     "static int8", "float16",     "original"};
    return kNames[static_cast<size_t>(form)];
}

double Layer::bytes_as(Form form) const {
    const std::array<double, 6> bits{5.125, 8.5, 8, 8, 16, static_cast<double>(bit_width(weights.type()))};
    return static_cast<double>(weights.element_count()) * bits[static_cast<size_t>(form)] / 8;
}

std::vector<Layer> find_layers(const SourceModel& source, const LayerRules& rules) {
    std::vector<Layer> layers = LayerFinder(source).find();
    for (Layer& layer : layers) {
        layer.ladder = narrow_forms(layer, source, rules);
        layer.ladder.push_back(Form::kOriginal);
    }
    std::erase_if(layers, [](const Layer& layer) { return layer.ladder.size() == 1; });
    return layers;
}

std::int64_t integer_attribute(const proto::Node& node, std::string_view name, std::int64_t fallback) {
    const auto attribute = std::ranges::find(node.attribute(), name, &proto::Attribute::name);
    return attribute != node.attribute().end() ? attribute->i() : fallback;
}

}  // namespace sardonyx::quantization
