#include <algorithm>

#include "core/io/file_weights.h"
#include "graph/inference.h"
#include "graph/ops/eager/control_flow.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/passes.h"
#include "optimizer/rewrite.h"
#include "sardonyx/error.h"

namespace sardonyx {
namespace {

/// A node whose results exceed its inputs by more is better computed by each run than stored.
constexpr double kMaxGrowthOfNode = 1 << 20;

/// Nothing unless every size is known.
std::optional<double> total_bytes(const std::vector<Edge*>& edges) {
    double bytes = 0;
    for (const Edge* edge : edges) {
        if (edge == nullptr) {
            continue;
        }
        const Dim count = edge->facts.shape ? product(*edge->facts.shape) : Dim();
        if (!count.is_constant()) {
            return std::nullopt;
        }
        bytes += static_cast<double>(count.value()) * static_cast<double>(bit_width(edge->facts.type)) / 8;
    }
    return bytes;
}

bool dequantizes_weights(const Node& node) {
    return node.is("DequantizePacked") || (node.is("DequantizeLinear") && node.input(0)->facts.rank() >= 2);
}

bool is_worth_storing(const Node& node, double result_bytes) {
    if (dequantizes_weights(node) && node.input(0)->uses().size() == 1) {
        return true;  // Otherwise every run would dequantise and pack them.
    }
    // A Cast may double its input, or no float16 model could be packed.
    const double input_bytes = total_bytes(distinct_inputs(node)).value_or(0) * (node.is("Cast") ? 2 : 1);
    return result_bytes - input_bytes <= kMaxGrowthOfNode;
}

bool may_fold(const Node& node, const FoldingBudget& budget) {
    const auto is_known = [](const Edge* input) { return input == nullptr || input->is_constant(); };
    if (!node.op().can_run_early() || !std::ranges::all_of(node.inputs(), is_known)) {
        return false;
    }
    const std::optional<double> bytes = total_bytes(node.outputs());
    return bytes && is_worth_storing(node, *bytes) && budget.admits(node, *bytes);
}

/// A node that fails stays in the graph, and the run that reaches it reports the error.
std::optional<std::vector<Tensor>> try_to_evaluate(const Node& node, const Evaluator& evaluate) {
    try {
        return evaluate(node);
    } catch (const Error&) {
        return std::nullopt;
    }
}

/// Replaces an If whose condition is constant with the nodes of the branch that it takes.
bool inline_taken_branch(Graph& graph, Node& node) {
    const std::optional<double> condition = node.is("If") ? node.input(0)->facts.single_number() : std::nullopt;
    if (!condition) {
        return false;
    }
    const auto& choice = node.parameters.as<IfParameters>();
    const Graph& branch = *condition != 0 ? *choice.then_branch : *choice.else_branch;
    for (size_t index = 0; index < node.outputs().size(); ++index) {
        if (node.outputs()[index]->facts.value_type() != branch.outputs()[index]->facts.value_type()) {
            return false;  // Only the other branch makes it optional.
        }
    }
    const std::span<Edge* const> captures = std::span(node.inputs()).subspan(first_capture(node, *condition != 0));
    std::vector<Edge*> results = Builder(graph, node).add_copy_of(branch, captures);
    results.resize(node.outputs().size());
    replace_node(graph, node, results);
    return true;
}

/// Whether a Transpose turns a large matrix of floats, perhaps after a Cast, that has other readers too.
bool turns_tied_weights(const Node& transpose, const FoldingBudget& budget) {
    constexpr size_t kLeastTiedBytes = size_t{64} << 10;
    const Node* cast = transpose.input(0)->producer();
    const Node& reader = cast != nullptr && cast->is("Cast") ? *cast : transpose;
    const Edge& weights = *reader.input(0);
    return weights.is_constant() && is_float(weights.facts.type) && weights.constant().byte_size() >= kLeastTiedBytes &&
           transpose.output()->facts.rank() == 2 && permutation_of(transpose, 2) == Shape{1, 0} &&
           !budget.frees(reader, weights);
}

/// An embedding that is also the output layer is packed from where it lies. Its transpose would be a third copy.
Rule tied_weights(const FoldingBudget& budget) {
    return {.pattern = op("MatMul", {any("x"), op("Transpose", {any("weights")}).as("turned")}),
            .condition = [&budget](const Match& match) { return turns_tied_weights(match.node("turned"), budget); },
            .replace =
                [](const Match& match, Builder& builder) {
                    const bool turns_back = matmul_parameters(match.root()).transposes_weights;
                    return builder.add("MatMul", {match["x"], match["weights"]},
                                       MatMulParameters{.transposes_weights = !turns_back});
                },
            .allows_shared_values = true};
}

bool fold(Graph& graph, Folding& folding, bool includes_weights, Tally& tally) {
    int& folded = tally["constant_node"];
    int& inlined = tally["constant_if"];
    const int before = folded + inlined;
    for (Node* node : graph.snapshot()) {
        // What was folded earlier in this sweep may have made the shapes clearer.
        refine_shapes(graph, *node);
        if (inline_taken_branch(graph, *node)) {
            ++inlined;
            continue;
        }
        const bool awaits_fusion = !includes_weights && (dequantizes_weights(*node) || widens_weights(*node));
        if (awaits_fusion || !may_fold(*node, folding.budget)) {
            continue;
        }
        if (const std::optional<std::vector<Tensor>> results = try_to_evaluate(*node, folding.evaluate)) {
            std::vector<Edge*> constants;
            for (const Tensor& result : *results) {
                constants.push_back(graph.add_constant(result));
            }
            for (const Edge* input : distinct_inputs(*node)) {
                release_to_file(input->constant());
            }
            folding.budget.charge(*node, constants);
            replace_node(graph, *node, constants);
            ++folded;
        }
    }
    return folded + inlined > before;
}

}  // namespace

bool fold_constants(Graph& graph, Folding& folding, Tally& tally) {
    const bool has_rewritten = rewrite(graph, {{"tied_weights", tied_weights(folding.budget)}}, tally);
    return fold(graph, folding, false, tally) || has_rewritten;
}

bool fold_constants_and_weights(Graph& graph, Folding& folding, Tally& tally) {
    return fold(graph, folding, true, tally);
}

}  // namespace sardonyx
