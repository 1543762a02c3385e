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

std::vector<StackedOutput> stacked_outputs(const Subgraph& body, size_t first_stacked) {
    std::vector<StackedOutput> stacked;
    for (size_t output = first_stacked; output < body.graph->outputs().size(); ++output) {
        Integers sizes = body.declared_output_shapes[output];
        if (const std::optional<Dims>& inferred = body.graph->outputs()[output]->facts.shape) {
            sizes.resize(inferred->size());
            for (size_t axis = 0; axis < sizes.size(); ++axis) {
                sizes[axis] = (*inferred)[axis].is_constant() ? (*inferred)[axis].value() : sizes[axis];
            }
        }
        stacked.push_back({.part_shape = std::move(sizes)});
    }
    return stacked;
}

/// Sets the axis and the direction of a Scan's inputs or outputs from two lists. An absent list means zeros.
template <typename Value>
void read_walks(const Attributes& attributes, std::string_view axes, std::string_view directions,
                std::vector<Value>& values) {
    const auto setting = [&](std::string_view name, size_t index) -> int64_t {
        if (!attributes.has(name)) {
            return 0;
        }
        require(index < attributes.integers(name).size(), "attribute '{}' is too short", name);
        return attributes.integers(name)[index];
    };
    for (size_t index = 0; index < values.size(); ++index) {
        values[index].axis = setting(axes, index);
        values[index].backwards = setting(directions, index) != 0;
    }
}

Outputs add_with_captures(const SourceNode& node, std::vector<Edge*> inputs, const Subgraph& last,
                          Parameters parameters, Builder& builder) {
    inputs.insert(inputs.end(), last.captures.begin(), last.captures.end());
    return builder.add_node(node.op, std::move(inputs), std::move(parameters), node.wanted_outputs.size()).outputs();
}

Outputs choice(const SourceNode& node, Builder& builder) {
    std::vector<Edge*> inputs{node.input(0)};
    const Subgraph taken = node.import_subgraph("then_branch", {});
    const Subgraph other = node.import_subgraph("else_branch", {});
    inputs.insert(inputs.end(), taken.captures.begin(), taken.captures.end());
    return add_with_captures(node, inputs, other, IfParameters{taken.graph, other.graph}, builder);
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
    const IterationParameters iteration{
        .body = body.graph, .carried = carried, .stacked = stacked_outputs(body, 1 + carried)};
    return add_with_captures(node, inputs, body, iteration, builder);
}

/// In opset 8 every input and output has a batch axis in front, and the first input gives each entry's length. The node
/// keeps that input, after the scanned ones.
Outputs scan(const SourceNode& node, Builder& builder) {
    const bool batched = node.opset < 9;
    std::vector<Edge*> inputs;
    for (size_t index = batched ? 1 : 0; index < node.inputs.size(); ++index) {
        inputs.push_back(node.input(index));
    }
    const int64_t scanned = node.attributes.integer("num_scan_inputs");
    require(scanned >= 1 && scanned <= std::ssize(inputs), "attribute 'num_scan_inputs' cannot be {}", scanned);
    const size_t carried = inputs.size() - static_cast<size_t>(scanned);

    IterationParameters iteration{.carried = carried, .batched = batched};
    iteration.scanned.resize(static_cast<size_t>(scanned));
    read_walks(node.attributes, "scan_input_axes", batched ? "directions" : "scan_input_directions", iteration.scanned);
    std::vector<Facts> body_inputs;
    for (size_t index = 0; index < inputs.size(); ++index) {
        const Facts entry = batched ? one_position(inputs[index]->facts, 0) : inputs[index]->facts;
        body_inputs.push_back(index < carried ? without_sizes(entry)
                                              : one_position(entry, iteration.scanned[index - carried].axis));
    }
    const Subgraph body = node.import_subgraph("body", body_inputs);
    iteration.body = body.graph;
    iteration.stacked = stacked_outputs(body, carried);
    read_walks(node.attributes, "scan_output_axes", "scan_output_directions", iteration.stacked);
    if (batched) {
        inputs.push_back(node.optional_input(0));
    }
    return add_with_captures(node, inputs, body, iteration, builder);
}

Outputs sequence_map(const SourceNode& node, Builder& builder) {
    require(node.input(0)->facts.container == kSequenceOfTensors, "input 0 must be a sequence of tensors");
    std::vector<Facts> body_inputs;
    for (size_t index = 0; index < node.inputs.size(); ++index) {
        const Facts& input = node.input(index)->facts;
        body_inputs.push_back(input.container == kSequenceOfTensors ? Facts{.type = input.type}
                                                                    : input.without_symbols());
    }
    const Subgraph body = node.import_subgraph("body", body_inputs);
    return add_with_captures(node, node.inputs, body, SequenceMapParameters{body.graph, node.inputs.size()}, builder);
}

}  // namespace

std::vector<Lowering> control_flow_lowerings() {
    return {{"If", choice}, {"Loop", loop}, {"Scan", scan}, {"SequenceMap", sequence_map}};
}

}  // namespace sardonyx
