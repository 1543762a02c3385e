// Gives subgraphs the types of their inputs, and their nodes the values that they capture.

#include "graph/ops/eager/control_flow.h"
#include "core/fail.h"
#include "graph/onnx/lowering/lowering.h"

namespace sardonyx {
namespace {

/// A carried value may change its sizes from one iteration to the next. `with_lasting_ranks` sees to its rank.
Facts without_sizes(const Facts& facts) {
    const std::optional<size_t> rank = facts.rank();
    return {
        .type = facts.type, .shape = rank ? std::optional(Dims(*rank)) : std::nullopt, .container = facts.container};
}

Facts one_position(const Facts& scanned, int64_t axis) {
    require(scanned.container.is_tensor(), "only a tensor can be scanned");
    Facts part = scanned.without_symbols();
    if (part.shape) {
        part.shape->erase(normalize_axis(axis, part.shape->size()));
    }
    return part;
}

void record_part_shapes(const Subgraph& body, size_t first_stacked, Attributes& attributes) {
    for (size_t output = first_stacked; output < body.graph->outputs().size(); ++output) {
        Integers sizes = body.declared_output_shapes[output];
        if (const std::optional<Dims>& inferred = body.graph->outputs()[output]->facts.shape) {
            sizes.resize(inferred->size());
            for (size_t axis = 0; axis < sizes.size(); ++axis) {
                sizes[axis] = (*inferred)[axis].is_constant() ? (*inferred)[axis].value() : sizes[axis];
            }
        }
        attributes.set(part_shape_attribute(output - first_stacked), sizes);
    }
}

Outputs add_with_body(std::string_view op, std::vector<Edge*> inputs, Attributes attributes, const Subgraph& body,
                      size_t output_count, Builder& builder) {
    attributes.set("body", body.graph);
    inputs.insert(inputs.end(), body.captures.begin(), body.captures.end());
    return builder.add_node(op, std::move(inputs), std::move(attributes), output_count).outputs();
}

Outputs choice(const SourceNode& node, Builder& builder) {
    std::vector<Edge*> inputs{node.input(0)};
    Attributes branches;
    for (const char* name : {"then_branch", "else_branch"}) {
        const Subgraph branch = node.import_subgraph(name, {});
        inputs.insert(inputs.end(), branch.captures.begin(), branch.captures.end());
        branches.set(name, branch.graph);
    }
    return builder.add_node("If", inputs, branches, node.wanted_outputs.size()).outputs();
}

Outputs loop(const SourceNode& node, Builder& builder) {
    std::vector<Edge*> inputs{node.optional_input(0), node.optional_input(1)};
    std::vector<Facts> body_inputs{{.type = ElementType::kInt64, .shape = Dims()}, {.type = ElementType::kBool}};
    for (size_t index = 2; index < node.inputs.size(); ++index) {
        inputs.push_back(node.input(index));
        body_inputs.push_back(without_sizes(node.input(index)->facts));
    }
    const Subgraph body = node.import_subgraph("body", body_inputs);
    const size_t carried = inputs.size() - 2;
    Attributes attributes{{"carried", static_cast<int64_t>(carried)}};
    record_part_shapes(body, 1 + carried, attributes);
    return add_with_body("Loop", inputs, attributes, body, node.wanted_outputs.size(), builder);
}

/// In opset 8 every input and output has a batch axis in front, and the first input gives each entry's length. The node
/// keeps that input, after the scanned ones, and the attribute `batched`.
Outputs scan(const SourceNode& node, Builder& builder) {
    const bool batched = node.opset < 9;
    std::vector<Edge*> inputs;
    for (size_t index = batched ? 1 : 0; index < node.inputs.size(); ++index) {
        inputs.push_back(node.input(index));
    }
    const int64_t scanned = node.attributes.integer("num_scan_inputs");
    require(scanned >= 1 && scanned <= std::ssize(inputs), "attribute 'num_scan_inputs' cannot be {}", scanned);
    const size_t carried = inputs.size() - static_cast<size_t>(scanned);

    Attributes attributes =
        node.pick({"scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"});
    attributes.set("carried", static_cast<int64_t>(carried));
    attributes.set("scanned", scanned);
    std::vector<Facts> body_inputs;
    for (size_t index = 0; index < inputs.size(); ++index) {
        const Facts entry = batched ? one_position(inputs[index]->facts, 0) : inputs[index]->facts;
        body_inputs.push_back(index < carried
                                  ? without_sizes(entry)
                                  : one_position(entry, scan_setting(attributes, "scan_input_axes", index - carried)));
    }
    const Subgraph body = node.import_subgraph("body", body_inputs);
    record_part_shapes(body, carried, attributes);
    if (batched) {
        attributes.set("batched", 1);
        if (node.attributes.has("directions")) {
            attributes.set("scan_input_directions", node.attributes.integers("directions"));
        }
        inputs.push_back(node.optional_input(0));
    }
    return add_with_body("Scan", inputs, attributes, body, node.wanted_outputs.size(), builder);
}

Outputs sequence_map(const SourceNode& node, Builder& builder) {
    require(node.input(0)->facts.container == kSequenceOfTensors, "input 0 must be a sequence of tensors");
    std::vector<Facts> body_inputs;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
        const Facts& input = node.input(index)->facts;
        body_inputs.push_back(input.container == kSequenceOfTensors ? Facts{.type = input.type}
                                                                    : input.without_symbols());
    }
    return add_with_body("SequenceMap", node.inputs, {{"mapped", std::ssize(node.inputs)}},
                         node.import_subgraph("body", body_inputs), node.wanted_outputs.size(), builder);
}

}  // namespace

std::vector<Lowering> control_flow_lowerings() {
    return {{"If", choice}, {"Loop", loop}, {"Scan", scan}, {"SequenceMap", sequence_map}};
}

}  // namespace sardonyx
