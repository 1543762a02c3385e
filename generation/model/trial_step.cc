#include "generation/model/trial_step.h"

#include <algorithm>
#include <numeric>

#include "core/tensor/tensor_elements.h"
#include "runtime/placement/evaluation.h"
#include "sardonyx/error.h"

namespace sardonyx::generation {
namespace {

// Far beyond what any exporter's mask needs. They bound the memory and the stack that a strange graph can take.
constexpr int64_t kMaxElements = 1 << 25;
constexpr int kMaxDepth = 400;

bool is_small(const Facts& facts) {
    const Dim count = facts.shape ? product(*facts.shape) : Dim();
    return count.is_constant() && count.value() <= kMaxElements;
}

}  // namespace

TrialStep::TrialStep(const Graph& graph, const DecoderInterface& interface, int64_t past_length, int64_t token_count,
                     const Provider& provider, ThreadPool& pool)
    : past_length_(past_length),
      token_count_(token_count),
      provider_(provider),
      pool_(pool),
      facts_(graph.edge_count()),
      was_tried_(graph.edge_count()) {
    facts_[interface.tokens->id()] = {interface.tokens->facts.type, Dims{1, token_count}};
    if (const Edge* mask = interface.mask) {
        facts_[mask->id()] = Facts::of(tensor_from_integers(mask->facts.type, {1, length()}, Integers(length(), 1)));
    }
    for (const Edge* input : interface.positions) {
        Shape shape(input->facts.rank().value_or(2), 1);
        shape.back() = token_count;
        shape[0] = shape.size() == 3 ? std::max<int64_t>(input->facts.dim(0).value(), 1) : shape[0];
        Integers repeated(element_count(shape));
        std::ranges::generate(repeated,
                              [&, index = int64_t{0}]() mutable { return past_length + index++ % token_count; });
        facts_[input->id()] = Facts::of(tensor_from_integers(input->facts.type, shape, repeated));
    }
    for (const CachePair& pair : interface.pairs) {
        Dims shape = to_dims(pair.empty_shape);
        if (pair.grows) {
            shape[2] = past_length;
        }
        facts_[pair.past->id()] = {pair.past->facts.type, shape};
    }
    for (const Node& node : graph.nodes()) {
        infer(node);
    }
}

Integers TrialStep::positions() const {
    Integers positions(token_count_);
    std::iota(positions.begin(), positions.end(), past_length_);
    return positions;
}

std::vector<const Facts*> TrialStep::inputs_of(const Node& node) const {
    std::vector<const Facts*> inputs;
    for (const Edge* input : node.inputs()) {
        inputs.push_back(input != nullptr ? &facts_of(*input) : nullptr);
    }
    return inputs;
}

void TrialStep::infer(const Node& node) {
    for (const Edge* output : node.outputs()) {
        facts_[output->id()] = output->facts.without_symbols();
    }
    if (node.op().eager || node.op().custom) {
        return;
    }
    for (size_t index = 0; index < node.inputs().size(); ++index) {
        if (node.input(index) != nullptr && node.op().input_rule(index).decides_shape) {
            compute(*node.input(index), 0);
        }
    }
    try {
        const std::vector<const Facts*> inputs = inputs_of(node);
        const Inference call(node, inputs);
        for (size_t index = 0; index < node.outputs().size(); ++index) {
            facts_[node.outputs()[index]->id()] =
                call.outputs()[index].shape ? call.outputs()[index] : facts_[node.outputs()[index]->id()];
        }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): what the graph knows of the outputs is all there is.
    }
}

bool TrialStep::compute(const Edge& edge, int depth) {
    if (facts_of(edge).constant || was_tried_[edge.id()]) {
        return facts_of(edge).constant.has_value();
    }
    was_tried_[edge.id()] = true;
    Facts& facts = facts_[edge.id()];
    facts.constant = facts.tensor_from_elements();
    const Node* node = edge.producer();
    const auto is_known = [&](const Edge* input) { return input == nullptr || compute(*input, depth + 1); };
    if (facts.constant || node == nullptr || !node->op().can_run_early() || node->op().reads_only_shape ||
        depth > kMaxDepth || !is_small(facts) || !std::ranges::all_of(node->inputs(), is_known)) {
        return facts.constant.has_value();
    }
    try {
        const std::vector<Tensor> results = evaluate(*node, inputs_of(*node), provider_, pool_);
        for (size_t index = 0; index < results.size(); ++index) {
            facts_[node->outputs()[index]->id()] = Facts::of(results[index]);
        }
        return true;
    } catch (const Error&) {
        return false;
    }
}

std::optional<Tensor> TrialStep::value_of(const Edge& edge) {
    return compute(edge, 0) ? facts_of(edge).constant : std::nullopt;
}

Integers TrialStep::integers_of(const Edge& edge) {
    const std::optional<Tensor> value = is_integer(edge.facts.type) ? value_of(edge) : std::nullopt;
    return value ? to_integers(*value) : Integers();
}

}  // namespace sardonyx::generation
