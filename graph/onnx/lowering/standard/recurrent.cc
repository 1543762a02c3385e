// A recurrent layer is one product, which projects the inputs of all steps and directions, and then a Recurrence.

#include "core/fail.h"
#include "graph/onnx/lowering/recurrent_cells.h"
#include "graph/onnx/lowering/sequence_speller.h"
#include "graph/ops/products/matmul.h"

namespace sardonyx {
namespace {

enum Input : std::uint8_t {
    kSteps,
    kInputWeights,
    kHiddenWeights,
    kBias,
    kLengths,
    kInitialHidden,
    kInitialCell,
    kPeepholes
};

/// `projected` is [steps, batch, directions * gates * hidden size], without its bias.
Outputs recur(const SourceNode& node, std::string_view cell, Edge* projected, Edge* hidden_weights, Builder& builder) {
    SequenceSpeller spell(builder);
    const bool is_batch_first = node.attributes.flag("layout");
    const auto state = [&](Input input) {
        Edge* given = spell.widened(node.optional_input(input));
        return given != nullptr && is_batch_first ? builder.transpose(given, {1, 0, 2}) : given;
    };
    Edge* hidden_bias = nullptr;
    if (Edge* bias = spell.widened(node.optional_input(kBias))) {
        const std::vector<Edge*> halves = builder.add_node("Split", {bias}, AlongAxis(1), 2).outputs();
        projected = builder.add("Add", {projected, builder.reshape(halves[0], spell.size(-1))});
        hidden_bias = halves[1];
    }
    Edge* lengths = node.optional_input(kLengths) != nullptr ? spell.as_sizes(node.input(kLengths)) : nullptr;

    const RecurrenceParameters layer = read_recurrence(node.attributes, cell);
    const std::vector<Edge*> inputs{projected,
                                    hidden_weights,
                                    hidden_bias,
                                    lengths,
                                    state(kInitialHidden),
                                    state(kInitialCell),
                                    spell.widened(node.optional_input(kPeepholes))};
    Outputs outputs = builder.add_node("Recurrence", inputs, layer, cell == "LSTM" ? 3 : 2).outputs();
    for (size_t index = 0; index < outputs.size(); ++index) {
        if (is_batch_first) {
            outputs[index] = builder.transpose(outputs[index], index == 0 ? Integers{2, 0, 1, 3} : Integers{1, 0, 2});
        }
        outputs[index] = builder.cast(outputs[index], node.input(kSteps)->facts.type);
    }
    return outputs;
}

Edge* steps_first(const SourceNode& node, Builder& builder) {
    for (const Input input : {kSteps, kInputWeights, kHiddenWeights}) {
        const Facts& facts = node.input(input)->facts;
        require(facts.rank().value_or(3) == 3, "input {} is {}, but must have three axes", static_cast<int>(input),
                to_string(facts));
    }
    Edge* steps = SequenceSpeller(builder).widened(node.input(kSteps));
    return node.attributes.flag("layout") ? builder.transpose(steps, {1, 0, 2}) : steps;
}

Outputs recurrent_layer(const SourceNode& node, Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* steps = steps_first(node, builder);
    Edge* weights = builder.add("Flatten", {spell.widened(node.input(kInputWeights))}, AlongAxis(2));
    Edge* projected = builder.add("MatMul", {steps, weights}, MatMulParameters{.transposes_weights = true});
    return recur(node, node.op, projected, spell.widened(node.input(kHiddenWeights)), builder);
}

/// A scale or zero point of each direction, or of each of its columns, as [directions, 1, columns].
Edge* for_each_column(Edge* parameter, Edge* weights, Builder& builder) {
    SequenceSpeller spell(builder);
    Edge* rows = spell.reshape(parameter, {spell.size_of(weights, 0), builder.integers({1, -1})});
    return builder.add("Expand", {rows, spell.size_of(weights, 2)});
}

/// The inputs are quantised and projected in integers. The hidden state is not: its weights are widened instead, which
/// is nearer to the model that the file was made from.
Outputs quantized_lstm(const SourceNode& node, Builder& builder) {
    enum Parameter : std::uint8_t { kInputScale = kPeepholes + 1, kInputZero, kHiddenScale, kHiddenZero };
    SequenceSpeller spell(builder);
    const auto real = [&](Edge* edge) { return builder.cast(edge, ElementType::kFloat32); };

    const SourceNode quantization{.op = "DynamicQuantizeLinear",
                                  .opset = 11,
                                  .inputs = {steps_first(node, builder)},
                                  .wanted_outputs = {true, true, true}};
    const Outputs quantized = lower(quantization, builder);
    Edge* weights = node.input(kInputWeights);
    const auto of_all_columns = [&](Parameter parameter) {
        return builder.reshape(for_each_column(node.input(parameter), weights, builder), spell.size(-1));
    };
    Edge* matrix = builder.add("Flatten", {builder.transpose(weights, {1, 0, 2})}, AlongAxis(1));
    Edge* sums = spell.standard("MatMulInteger", {quantized[0], matrix, quantized[2], of_all_columns(kInputZero)});
    Edge* projected = builder.add("Mul", {real(sums), builder.add("Mul", {quantized[1], of_all_columns(kInputScale)})});

    Edge* hidden = node.input(kHiddenWeights);
    Edge* centered =
        builder.add("Sub", {real(hidden), real(for_each_column(node.input(kHiddenZero), hidden, builder))});
    Edge* widened = builder.add("Mul", {centered, for_each_column(node.input(kHiddenScale), hidden, builder)});
    return recur(node, "LSTM", projected, builder.transpose(widened, {0, 2, 1}), builder);
}

}  // namespace

std::vector<Lowering> recurrent_lowerings() {
    return {
        {"RNN", recurrent_layer},
        {"GRU", recurrent_layer},
        {"LSTM", recurrent_layer},
        {"DynamicQuantizeLSTM", quantized_lstm, kContribDomain},
    };
}

}  // namespace sardonyx
