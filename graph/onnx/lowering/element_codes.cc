#include "graph/onnx/lowering/element_codes.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "core/tensor/narrow_types.h"
#include "core/tensor/tensor_elements.h"

namespace sardonyx {
namespace {

struct Movement {
    std::string_view op;
    uint32_t data_inputs = 0b1;  ///< A bit for each input that holds elements. The highest holds for any further ones.
    size_t data_outputs = 1;     ///< How many outputs, from the first, hold elements of the inputs.
    bool compares = false;       ///< Codes must then be equal, and ordered, as their elements are.
};

constexpr uint32_t kEveryInput = ~uint32_t{0};

constexpr auto kMovements = std::to_array<Movement>({
    {"CenterCropPad"},
    {"Compress"},
    {.op = "Concat", .data_inputs = kEveryInput},
    {"DepthToSpace"},
    {.op = "Equal", .data_inputs = 0b11, .data_outputs = 0, .compares = true},
    {"Expand"},
    {"Flatten"},
    {"Gather"},
    {"GatherElements"},
    {"GatherND"},
    {"GridSample"},
    {.op = "NonZero", .data_outputs = 0, .compares = true},
    {.op = "OneHot", .data_inputs = 0b100},
    {.op = "Pad", .data_inputs = 0b101},
    {"Reshape"},
    {"Resize"},
    {"ReverseSequence"},
    {.op = "Scatter", .data_inputs = 0b101},
    {.op = "ScatterElements", .data_inputs = 0b101},
    {.op = "ScatterND", .data_inputs = 0b101},
    {"Slice"},
    {"SpaceToDepth"},
    {.op = "Split", .data_outputs = kAnyNumber},
    {"Squeeze"},
    {.op = "TensorScatter", .data_inputs = 0b11},
    {"Tile"},
    {"Transpose"},
    {"Trilu"},
    {.op = "Unique", .compares = true},
    {"Unsqueeze"},
    {"Upsample"},
    {.op = "Where", .data_inputs = 0b110},
});

bool needs_codes(ElementType type) {
    return type != ElementType::kUndefined && bit_width(type) < 8;
}

bool holds_elements_of(const Edge* edge, ElementType type) {
    return edge != nullptr && edge->facts.container.is_tensor() && edge->facts.type == type;
}

/// Afterwards nothing could tell a code from an index, or from a number that is out of place.
void require_only_in_data(const SourceNode& node, const Movement& movement, ElementType type) {
    for (size_t index = 0; index < node.inputs.size(); ++index) {
        const bool is_data = ((movement.data_inputs >> std::min<size_t>(index, 31)) & 1U) != 0;
        if (const Edge* input = node.inputs[index]; input != nullptr && holds_elements_of(input, type) != is_data) {
            fail(ErrorCode::kInvalidArgument, "input {} is {}, but must {}be a tensor of {}", index,
                 to_string(input->facts), is_data ? "" : "not ", type_name(type));
        }
    }
}

/// Sets the attributes under which an operator invents no number but zero, or throws if the node asks for others.
void forbid_arithmetic(SourceNode& node) {
    const std::string_view reduction = node.attributes.text("reduction", "none");
    if (reduction == "add" || reduction == "mul" || reduction == "mean") {
        fail(ErrorCode::kNotImplemented, "the reduction '{}' needs numbers, not strings", reduction);
    }
    if (node.op == "Resize" || node.op == "Upsample" || node.op == "GridSample") {
        const std::string_view mode = node.attributes.text("mode", node.op == "GridSample" ? "linear" : "nearest");
        require(mode == "nearest", "strings can be sampled only in the mode 'nearest', not '{}'", mode);
    }
    if (node.op == "Resize") {
        node.attributes.set("extrapolation_value", 0.0F);
    }
}

Outputs move_strings(SourceNode node, const Movement& movement, Builder& builder) {
    forbid_arithmetic(node);
    const auto is_text = [](const Edge* input) { return holds_elements_of(input, ElementType::kString); };
    std::vector<Edge*> pool;
    std::ranges::copy_if(node.inputs, std::back_inserter(pool), is_text);

    // Sorting is the costly part, and a plain move does without it.
    const bool sorts = movement.compares || node.attributes.text("reduction", "none") != "none";
    const Outputs codes =
        builder.add_node(sorts ? "RankStrings" : "NumberStrings", pool, {}, pool.size() + (sorts ? 1 : 0)).outputs();
    if (sorts) {
        pool = {codes.back()};
    }
    auto next_code = codes.begin();
    for (Edge*& input : node.inputs) {
        input = is_text(input) ? *next_code++ : input;
    }

    Outputs outputs = lower(node, builder);
    for (size_t index = 0; index < std::min(outputs.size(), movement.data_outputs); ++index) {
        if (outputs[index] != nullptr) {
            std::vector<Edge*> inputs{outputs[index]};
            inputs.insert(inputs.end(), pool.begin(), pool.end());
            outputs[index] = builder.add("LookUpStrings", inputs);
        }
    }
    return outputs;
}

Edge* lowered_cast(Edge* edge, ElementType type, const SourceNode& origin, Builder& builder) {
    const SourceNode cast{.op = "Cast",
                          .opset = origin.opset,
                          .attributes = {{"to", static_cast<int64_t>(type)}},
                          .inputs = {edge},
                          .wanted_outputs = {true}};
    return lower(cast, builder).front();
}

Outputs move_packed(SourceNode node, ElementType type, const Movement& movement, Builder& builder) {
    const ElementType wide = is_narrow_float(type) ? ElementType::kFloat32 : ElementType::kInt8;
    for (Edge*& input : node.inputs) {
        input = holds_elements_of(input, type) ? lowered_cast(input, wide, node, builder) : input;
    }
    Outputs outputs = lower(node, builder);
    for (size_t index = 0; index < std::min(outputs.size(), movement.data_outputs); ++index) {
        outputs[index] = outputs[index] != nullptr ? lowered_cast(outputs[index], type, node, builder) : nullptr;
    }
    return outputs;
}

/// Its data is an attribute, which Expand takes as an input.
std::optional<Outputs> fill_with_code(const SourceNode& node, Builder& builder) {
    if (!node.attributes.has("value")) {
        return std::nullopt;
    }
    const Tensor& value = node.attributes.tensor("value");
    if (!needs_codes(value.type()) || value.element_count() != 1) {
        return std::nullopt;
    }
    const SourceNode expand{.op = "Expand",
                            .opset = node.opset,
                            .inputs = {builder.constant(reshaped(value, {})), node.input(0)},
                            .wanted_outputs = {true}};
    return lower(expand, builder);
}

}  // namespace

std::optional<Outputs> lower_with_element_codes(const SourceNode& node, Builder& builder) {
    if (node.domain != kDefaultDomain) {
        return std::nullopt;
    }
    if (node.op == "ConstantOfShape") {
        return fill_with_code(node, builder);
    }
    const auto data = std::ranges::find_if(node.inputs, [](const Edge* input) {
        return input != nullptr && input->facts.container.is_tensor() && needs_codes(input->facts.type);
    });
    if (data == node.inputs.end()) {
        return std::nullopt;
    }
    const auto* movement = std::ranges::find(kMovements, node.op, &Movement::op);
    if (movement == kMovements.end()) {
        return std::nullopt;
    }
    const ElementType type = (*data)->facts.type;
    require_only_in_data(node, *movement, type);
    return type == ElementType::kString ? move_strings(node, *movement, builder)
                                        : move_packed(node, type, *movement, builder);
}

}  // namespace sardonyx
