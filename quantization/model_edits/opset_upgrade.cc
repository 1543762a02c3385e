#include "quantization/model_edits/opset_upgrade.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/onnx/import/operator_support.h"
#include "quantization/layers.h"
#include "quantization/model_edits/model_editor.h"

namespace sardonyx::quantization {
namespace {

constexpr std::int64_t kOldestOpset = 7;
constexpr std::int64_t kNewOpset = 13;
constexpr std::int64_t kNewIrVersion = 7;

/// An attribute that later became an input. Without a position, it is dropped.
struct MovedAttribute {
    std::string_view op;
    std::string_view name;
    std::optional<int> input;
};

constexpr auto kMovedAttributes = std::to_array<MovedAttribute>({
    {"Clip", "min", 1},
    {"Clip", "max", 2},
    {"Dropout", "ratio", std::nullopt},
    {"Pad", "pads", 1},
    {"Pad", "value", 2},
    {"ReduceSum", "axes", 1},
    {"Slice", "starts", 1},
    {"Slice", "ends", 2},
    {"Slice", "axes", 3},
    {"Split", "split", 1},
    {"Squeeze", "axes", 1},
    {"TopK", "k", 1},
    {"Unsqueeze", "axes", 1},
    {"Upsample", "scales", 1},
});

std::optional<proto::Attribute> take_attribute(proto::Node& node, std::string_view name) {
    auto& attributes = *node.mutable_attribute();
    const auto found =
        std::find_if(attributes.begin(), attributes.end(), [&](const auto& each) { return each.name() == name; });
    if (found == attributes.end()) {
        return std::nullopt;
    }
    proto::Attribute taken = *found;
    attributes.erase(found);
    return taken;
}

void add_text_attribute(proto::Node& node, const std::string& name, const std::string& text) {
    proto::Attribute& attribute = *node.add_attribute();
    attribute.set_name(name);
    attribute.set_type(proto::Attribute::STRING);
    attribute.set_s(text);
}

Tensor to_tensor(const proto::Attribute& attribute, ElementType data_type) {
    switch (attribute.type()) {
        case proto::Attribute::FLOAT:
            return scalar_tensor(data_type, attribute.f());
        case proto::Attribute::FLOATS:
            return Tensor::borrow({attribute.floats_size()},
                                  std::span(attribute.floats().data(), attribute.floats_size()))
                .clone();
        case proto::Attribute::INT:
            return integer_vector(Integers{attribute.i()});
        default:
            return integer_vector(Integers(attribute.ints().begin(), attribute.ints().end()));
    }
}

/// What has no newer form, such as the first Scan, is left for the reader to refuse.
class OpsetUpgrade {
public:
    OpsetUpgrade(ModelEditor& editor, std::int64_t opset, const std::map<std::string, Facts>& facts)
        : editor_(editor), opset_(opset), facts_(facts) {}

    void rewrite(const proto::Graph& original, proto::Graph& graph) {
        for (proto::Node node : original.node()) {
            for (proto::Attribute& attribute : *node.mutable_attribute()) {
                if (attribute.has_g()) {
                    const proto::Graph body = attribute.g();
                    attribute.mutable_g()->clear_node();
                    rewrite(body, *attribute.mutable_g());
                }
            }
            move_attributes(node);
            if (is_standard(node, "Softmax") || is_standard(node, "LogSoftmax") || is_standard(node, "Hardmax")) {
                add_softmax(node, graph);
            } else if (is_standard(node, "Upsample") || (is_standard(node, "Resize") && opset_ < 11)) {
                add_resize(std::move(node), graph);
            } else {
                add_renamed(std::move(node), graph);
            }
        }
    }

private:
    [[nodiscard]] Facts facts_of(const std::string& value) const {
        const auto found = facts_.find(value);
        return found != facts_.end() ? found->second : Facts{.type = ElementType::kFloat32};
    }

    void move_attributes(proto::Node& node) {
        for (const auto& [op, name, input] : kMovedAttributes) {
            const std::optional<proto::Attribute> attribute =
                is_standard(node, op) ? take_attribute(node, name) : std::nullopt;
            if (!attribute || !input) {
                continue;
            }
            while (node.input_size() <= *input) {
                node.add_input();
            }
            const Tensor value = to_tensor(*attribute, facts_of(node.input(0)).type);
            node.set_input(*input, editor_.add_constant(node.output(0) + "_" + attribute->name(), value));
        }
    }

    static void add_renamed(proto::Node node, proto::Graph& graph) {
        if (is_standard(node, "Scatter")) {
            node.set_op_type("ScatterElements");
        } else if (is_standard(node, "BatchNormalization") && integer_attribute(node, "spatial", 1) != 0) {
            take_attribute(node, "spatial");
        }
        *graph.add_node() = std::move(node);
    }

    /// It used to run over all the axes from its own on.
    void add_softmax(const proto::Node& node, proto::Graph& graph) {
        const std::string& data = node.input(0);
        const std::string& result = node.output(0);
        const std::int64_t axis = integer_attribute(node, "axis", 1);
        if (axis == -1 || facts_of(data).rank() == static_cast<size_t>(axis + 1)) {
            editor_.add_node(graph, {node.op_type()}, {data}, {result}).set_name(node.name());
            return;
        }
        const std::string rows = editor_.add(graph, {"Flatten", {{"axis", axis}}}, {data}, result + "_rows");
        const std::vector<std::string> inputs{editor_.add(graph, {node.op_type()}, {rows}, result + "_flat"),
                                              editor_.add(graph, {"Shape"}, {data}, result + "_shape")};
        editor_.add_node(graph, {"Reshape"}, inputs, {result}).set_name(node.name());
    }

    /// The nearest pixel used to be the one below along axes that grow, and the one above along those that shrink.
    void add_resize(proto::Node node, proto::Graph& graph) {
        const std::optional<proto::Attribute> mode = take_attribute(node, "mode");
        const bool is_nearest = !mode || mode->s() == "nearest";
        const auto add_step = [&](const std::string& data, const std::string& scales, const std::string& rounding,
                                  const std::string& result) {
            proto::Node& step = editor_.add_node(graph, {"Resize"}, {data, "", scales}, {result});
            add_text_attribute(step, "mode", is_nearest ? "nearest" : "linear");
            add_text_attribute(step, "coordinate_transformation_mode", "asymmetric");
            add_text_attribute(step, "nearest_mode", rounding);
        };
        const std::string& result = node.output(0);
        if (!is_nearest || node.op_type() == "Upsample") {
            add_step(node.input(0), node.input(1), "floor", result);
            return;
        }
        const std::vector<std::string> bounded{
            node.input(1), editor_.add_constant(result + "_one", scalar_tensor(ElementType::kFloat32, 1))};
        const std::string shrunk = editor_.claim(result + "_shrunk");
        add_step(node.input(0), editor_.add(graph, {"Min"}, bounded, result + "_shrinking"), "ceil", shrunk);
        add_step(shrunk, editor_.add(graph, {"Max"}, bounded, result + "_growing"), "floor", result);
    }

    ModelEditor& editor_;
    std::int64_t opset_;
    const std::map<std::string, Facts>& facts_;
};

}  // namespace

bool needs_newer_opset(const EncodedModel& model) {
    const std::int64_t opset = opset_version(model.message.opset_import(), "");
    return opset > 0 && opset < kNewOpset;
}

EncodedModel with_newer_opset(const EncodedModel& model, const std::map<std::string, Facts>& facts) {
    const std::int64_t opset = opset_version(model.message.opset_import(), "");
    require(opset >= kOldestOpset, "it is in opset {}, and quantising needs {} or later", opset, kOldestOpset);
    ModelEditor editor(model);
    OpsetUpgrade(editor, opset, facts).rewrite(model.message.graph(), editor.main_graph());
    EncodedModel upgraded = std::move(editor).finish();
    upgraded.message.set_ir_version(std::max(upgraded.message.ir_version(), kNewIrVersion));
    for (proto::OperatorSet& imported : *upgraded.message.mutable_opset_import()) {
        if (canonical_domain(imported.domain()) == canonical_domain("")) {
            imported.set_version(kNewOpset);
        }
    }
    return upgraded;
}

}  // namespace sardonyx::quantization
