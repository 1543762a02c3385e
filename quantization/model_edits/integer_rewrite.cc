#include <algorithm>
#include <cmath>

#include "core/tensor/tensor_elements.h"
#include "quantization/model_edits/coded_values.h"
#include "quantization/model_edits/model_editor.h"
#include "quantization/model_edits/rewrites.h"

namespace sardonyx::quantization {
namespace {

using Names = std::vector<std::string>;

/// Of `MatMulNBits`: the data may be rounded to int8.
constexpr std::int64_t kInt8Accuracy = 4;

std::set<const proto::Node*> static_nodes(const FormsByNode& forms) {
    std::set<const proto::Node*> nodes;
    for (const auto& [node, chosen] : forms) {
        if (chosen.form == Form::kInt8Static) {
            nodes.insert(node);
        }
    }
    return nodes;
}

/// A vector with an element for each filter, in the shape that broadcasts against a convolution's result.
Tensor along_filters(const Tensor& vector, const Layer& convolution) {
    Shape shape(convolution.weights.shape().size() - 1, 1);
    shape[0] = convolution.channels();
    return reshaped(vector, shape);
}

Tensor float_vector(const std::vector<float>& elements) {
    return Tensor::borrow({std::ssize(elements)}, elements).clone();
}

/// Writes one graph anew.
class IntegerRewrite {
public:
    IntegerRewrite(const FormsByNode& forms, CodeStore& store, ModelEditor& editor, const proto::Graph& original,
                   proto::Graph& graph)
        : forms_(forms),
          store_(store),
          editor_(editor),
          original_(original),
          graph_(graph),
          coded_values_(original, static_nodes(forms)) {}

    void rewrite() {
        for (const proto::Node& original : original_.node()) {
            proto::Node node = original;
            for (int index = 0; index < node.input_size(); ++index) {
                if (coded_values_.reads_decoded(original, index)) {
                    node.set_input(index, decoded(original.input(index)));
                }
            }
            const auto chosen = forms_.find(&original);
            if (chosen == forms_.end() || chosen->second.form == Form::kOriginal) {
                add_with_subgraphs(std::move(node), original);
            } else {
                add_layer(node, *chosen->second.layer, chosen->second.form);
            }
        }
    }

private:
    void add_with_subgraphs(proto::Node node, const proto::Node& original) {
        for (int index = 0; index < node.attribute_size(); ++index) {
            if (node.attribute(index).has_g()) {
                proto::Graph& body = *node.mutable_attribute(index)->mutable_g();
                body.clear_node();
                IntegerRewrite(forms_, store_, editor_, original.attribute(index).g(), body).rewrite();
            }
        }
        *graph_.add_node() = std::move(node);
    }

    void add_layer(const proto::Node& node, const Layer& layer, Form form) {
        const WeightCodes& coded = *store_.codes_of(layer, form);
        if (layer.kind == Layer::Kind::kTable) {
            add_table(node, layer, coded);
        } else if (layer.kind == Layer::Kind::kConvolution && form == Form::kInt8Static) {
            add_static_convolution(node, layer, coded);
        } else if (layer.kind == Layer::Kind::kConvolution) {
            add_dynamic_layer(node, "ConvInteger", layer, coded.codes, along_filters(coded.scales, layer));
            add_bias(node, constant(layer, "_bias", along_filters(float_vector(store_.bias_of(layer)), layer)));
        } else {
            add_product(node, layer, form, coded);
            if (node.input_size() > 2 && !node.input(2).empty()) {
                add_bias(node, node.input(2));
            }
        }
    }

    void add_product(const proto::Node& node, const Layer& layer, Form form, const WeightCodes& coded) {
        if (form == Form::kInt8Dynamic) {
            proto::Node evened = node;
            evened.set_input(0, divided(node.input(0), coded.data_divisors));
            add_dynamic_layer(evened, "MatMulInteger", layer, coded.codes, coded.scales);
        } else if (form == Form::kInt8Static) {
            add_in_place_of(node, {"MatMul"},
                            {node.input(0), decoded_constant(layer, "", coded.codes, coded.scales, 1)});
        } else {
            Names inputs{node.input(0), constant(layer, "_codes", coded.codes),
                         constant(layer, "_scales", coded.scales)};
            if (coded.zero_points) {
                inputs.push_back(constant(layer, "_zero_points", *coded.zero_points));
            }
            const Operation product{"MatMulNBits",
                                    {{"K", layer.depth()},
                                     {"N", layer.channels()},
                                     {"bits", form == Form::kInt4Blocks ? 4 : 8},
                                     {"block_size", coded.block_size},
                                     {"accuracy_level", kInt8Accuracy}},
                                    true};
            add_in_place_of(node, product, inputs);
        }
    }

    void add_table(const proto::Node& node, const Layer& layer, const WeightCodes& coded) {
        const std::string codes = constant(layer, "_codes", reshaped(coded.codes, layer.weights.shape()));
        if (coded.block_size > 0) {
            const Operation gather{
                "GatherBlockQuantized",
                {{"bits", 8}, {"block_size", coded.block_size}, {"gather_axis", 0}, {"quantize_axis", 1}},
                true};
            add_in_place_of(node, gather, {codes, node.input(1), constant(layer, "_scales", coded.scales)});
            return;
        }
        // Some engines would decode the whole table if the Gather came last.
        const std::string scales = constant(layer, "_scales", reshaped(coded.scales, {layer.channels(), 1}));
        const std::string rows = add({"Gather"}, {codes, node.input(1)}, node.output(0) + "_codes");
        add_in_place_of(node, {"Mul"},
                        {add(cast_to(layer.weights.type()), {rows}, node.output(0) + "_steps"),
                         add({"Gather"}, {scales, node.input(1)}, node.output(0) + "_scales")});
    }

    /// As ONNX Runtime's tool spells it, which is the pattern that engines fuse.
    void add_dynamic_layer(const proto::Node& node, const std::string& op, const Layer& layer, const Tensor& codes,
                           const Tensor& scales) {
        const std::string& data = node.input(0);
        Names& quantized = dynamic_codes_[data];
        if (quantized.empty()) {
            quantized = {editor_.claim(data + "_codes"), editor_.claim(data + "_scale"),
                         editor_.claim(data + "_zero_point")};
            editor_.add_node(graph_, {"DynamicQuantizeLinear"}, {data}, quantized);
        }
        const std::string sums = editor_.claim(node.output(0) + "_sums");
        const Names inputs{quantized[0], constant(layer, "_codes", codes), quantized[2],
                           constant(layer, "_zero_point", Tensor(codes.type(), Shape()))};
        proto::Node& product = editor_.add_node(graph_, {op}, inputs, {sums});
        product.set_name(node.name());
        if (layer.kind == Layer::Kind::kConvolution) {
            *product.mutable_attribute() = node.attribute();
        }
        const Names factors{
            add(cast_to(ElementType::kFloat32), {sums}, node.output(0) + "_steps"),
            add({"Mul"}, {quantized[1], constant(layer, "_scales", scales)}, node.output(0) + "_scales")};
        editor_.add_node(graph_, {"Mul"}, factors, {node.output(0)});
    }

    void add_static_convolution(proto::Node node, const Layer& layer, const WeightCodes& coded) {
        const std::string& data = layer.nodes.front()->input(0);
        const float data_scale = store_.coding_of(coded_values_.range_sources.at(data)).scale;
        const std::vector<float> bias = store_.bias_of(layer);
        Tensor steps(ElementType::kInt32, {layer.channels()});
        Tensor scales = coded.scales.clone();
        for (size_t channel = 0; channel < bias.size(); ++channel) {
            const float scale = scales.mutable_values<float>()[channel] *= data_scale;
            const double exact = (bias[channel] - coded.drift[channel]) / scale;
            steps.mutable_values<std::int32_t>()[channel] = static_cast<std::int32_t>(std::lround(exact));
        }
        const std::string decoded_data = node.input(0);
        node.clear_input();
        node.add_input(decoded_data);
        node.add_input(decoded_constant(layer, "", coded.codes, coded.scales, 0));
        node.add_input(decoded_constant(layer, "_bias", steps, scales, 0));
        *graph_.add_node() = std::move(node);
    }

    /// Takes the output's name from the node that was added last.
    void add_bias(const proto::Node& node, const std::string& bias) {
        const std::string unbiased = editor_.claim(node.output(0) + "_unbiased");
        graph_.mutable_node()->rbegin()->set_output(0, unbiased);
        editor_.add_node(graph_, {"Add"}, {unbiased, bias}, {node.output(0)});
    }

    /// The divisors depend only on the value, so its readers share the result.
    std::string divided(const std::string& value, std::vector<float> divisors) {
        if (divisors.empty()) {
            return value;
        }
        std::string& name = divided_[value];
        if (name.empty()) {
            std::ranges::transform(divisors, divisors.begin(), [](float divisor) { return 1 / divisor; });
            name = add({"Mul"}, {value, editor_.add_constant(value + "_factors", float_vector(divisors))},
                       value + "_evened");
        }
        return name;
    }

    const std::string& decoded(const std::string& value) {
        std::string& name = decoded_[value];
        if (name.empty()) {
            const ByteCoding coding = store_.coding_of(coded_values_.range_sources.at(value));
            const std::string scale =
                editor_.add_constant(value + "_scale", scalar_tensor(ElementType::kFloat32, coding.scale));
            const std::string zero_point =
                editor_.add_constant(value + "_zero_point", scalar_tensor(ElementType::kUInt8, coding.zero_point));
            const auto sum = coded_values_.sums.find(value);
            const std::string& numbers = sum != coded_values_.sums.end() ? sum->second : value;
            const std::string codes = add({"QuantizeLinear"}, {numbers, scale, zero_point}, value + "_codes");
            name = add({"DequantizeLinear"}, {codes, scale, zero_point}, value + "_decoded");
        }
        return name;
    }

    std::string decoded_constant(const Layer& layer, const std::string& role, const Tensor& codes, const Tensor& scales,
                                 std::int64_t axis) {
        const Names inputs{constant(layer, role + "_codes", codes), constant(layer, role + "_scales", scales),
                           constant(layer, role + "_zero_points", Tensor(codes.type(), scales.shape()))};
        return add({"DequantizeLinear", {{"axis", axis}}}, inputs, layer.weights_name + role + "_decoded");
    }

    std::string constant(const Layer& layer, const std::string& role, const Tensor& tensor) {
        return editor_.add_constant(layer.weights_name + role, tensor);
    }

    std::string add(const Operation& operation, const Names& inputs, const std::string& wanted) {
        return editor_.add(graph_, operation, inputs, wanted);
    }

    void add_in_place_of(const proto::Node& node, const Operation& operation, const Names& inputs) {
        editor_.add_node(graph_, operation, inputs, {node.output(0)}).set_name(node.name());
    }

    const FormsByNode& forms_;
    CodeStore& store_;
    ModelEditor& editor_;
    const proto::Graph& original_;
    proto::Graph& graph_;
    CodedValues coded_values_;
    std::map<std::string, std::string> decoded_;
    std::map<std::string, std::string> divided_;
    std::map<std::string, Names> dynamic_codes_;
};

}  // namespace

EncodedModel rewrite_to_integers(const SourceModel& source, const FormsByNode& forms, CodeStore& store) {
    ModelEditor editor(source.encoded());
    IntegerRewrite(forms, store, editor, source.graph(), editor.main_graph()).rewrite();
    return std::move(editor).finish();
}

}  // namespace sardonyx::quantization
