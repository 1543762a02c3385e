#include "tools/onnx_run/diff/divergence.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/progress.h"

namespace onnx_run {
namespace {

namespace diagnostics = sardonyx::diagnostics;
using diagnostics::ExaminedSession;
using sardonyx::NodeOutline;
using Names = std::vector<std::string>;

/// What computes each value of an optimised graph, by the value's name.
std::map<std::string, std::string> list_forms(const ExaminedSession& side) {
    std::map<std::string, std::string> forms;
    for (const NodeOutline& node : side.graph.nodes) {
        for (const std::string& output : node.outputs) {
            forms[output] = node.provider.empty() ? node.op : node.op + " on " + node.provider;
        }
    }
    return forms;
}

/// Adds the values that a node or its subgraphs read.
void add_read_values(const NodeOutline& node, std::set<std::string>& values) {
    values.insert(node.inputs.begin(), node.inputs.end());
    for (const sardonyx::GraphOutline& subgraph : node.subgraphs) {
        values.insert(subgraph.outputs.begin(), subgraph.outputs.end());
        for (const NodeOutline& inner : subgraph.nodes) {
            add_read_values(inner, values);
        }
    }
}

/// The results of nodes that the outputs depend on, in running order.
Names needed_values(const sardonyx::GraphOutline& graph) {
    std::set<std::string> needed(graph.outputs.begin(), graph.outputs.end());
    Names names;
    for (const NodeOutline& node : graph.nodes | std::views::reverse) {
        const std::size_t earlier_count = names.size();
        std::ranges::copy_if(node.outputs | std::views::reverse, std::back_inserter(names),
                             [&](const std::string& name) { return !name.empty() && needed.contains(name); });
        if (names.size() > earlier_count) {
            add_read_values(node, needed);
        }
    }
    std::ranges::reverse(names);
    return names;
}

class DivergenceSearch {
public:
    explicit DivergenceSearch(const Contest& contest)
        : contest_(contest), file_(diagnostics::outline_file(contest.model, contest.candidate.options())) {}

    std::optional<Divergence> find() {
        progress_.show("comparing values", 0);
        // To ask for a value inside a fusion would undo the fusion, and with it the difference.
        const auto candidate_forms = list_forms(load(contest_.candidate, {}));
        const auto reference_forms = list_forms(load(contest_.reference, {}));
        Names shared = needed_values(file_.graph);
        std::erase_if(shared, [&](const std::string& name) {
            const bool is_output = std::ranges::find(file_.graph.outputs, name) != file_.graph.outputs.end();
            return !is_output && !(candidate_forms.contains(name) && reference_forms.contains(name));
        });
        std::optional<Divergence> divergence = compare(shared, {}).divergence;
        if (!divergence) {
            return std::nullopt;
        }
        blame_pass(*divergence);
        if (!divergence->pass) {
            // No rewrite matters, so values that a provider or a fusion hid may be looked at too.
            Names earlier = needed_values(file_.graph);
            earlier.erase(std::ranges::find(earlier, divergence->value) + 1, earlier.end());
            divergence = compare(earlier, diagnostics::pass_names()).divergence.value_or(*divergence);
        }
        return divergence;
    }

private:
    struct Outcome {
        std::optional<Divergence> divergence;
        std::map<std::string, int> rewrites;  ///< Of both sides.
    };

    [[nodiscard]] ExaminedSession load(const SessionFlags& flags, const Names& values,
                                       const Names& disabled_passes = {}) const {
        sardonyx::SessionOptions options = flags.options();
        diagnostics::add_outputs(options, values);
        for (const std::string& pass : disabled_passes) {
            options.disable_pass(pass);
        }
        return diagnostics::load_and_examine(contest_.model, options);
    }

    [[nodiscard]] Outcome compare(const Names& values, const Names& disabled_passes) const {
        const ExaminedSession candidate = load(contest_.candidate, values, disabled_passes);
        const ExaminedSession reference = load(contest_.reference, values, disabled_passes);
        const std::vector<sardonyx::Value> actual =
            candidate.session.run(contest_.inputs, values, contest_.candidate.run_options());
        const std::vector<sardonyx::Value> expected =
            reference.session.run(contest_.inputs, values, contest_.reference.run_options());

        Outcome outcome{.rewrites = candidate.rewrites};
        outcome.rewrites.insert(reference.rewrites.begin(), reference.rewrites.end());
        Comparison comparison(contest_.tolerance);
        for (std::size_t index = 0; index < values.size() && !outcome.divergence; ++index) {
            if (const auto difference = comparison.find_difference(actual[index], expected[index])) {
                const std::string& value = values[index];
                outcome.divergence = Divergence{.node = producer_of(value),
                                                .value = value,
                                                .difference = *difference,
                                                .candidate_form = list_forms(candidate)[value],
                                                .reference_form = list_forms(reference)[value]};
            }
        }
        return outcome;
    }

    [[nodiscard]] std::string producer_of(const std::string& value) const {
        const auto computes = [&](const NodeOutline& node) { return std::ranges::count(node.outputs, value) > 0; };
        return std::ranges::find_if(file_.graph.nodes, computes)->name;
    }

    /// Switches passes off on both sides, the last first, until the value agrees.
    void blame_pass(Divergence& divergence) {
        const Names passes = diagnostics::pass_names();
        Names disabled;
        Outcome with = compare({divergence.value}, disabled);
        for (const std::string& pass : passes | std::views::reverse) {
            disabled.push_back(pass);
            progress_.show("trying without " + pass,
                           static_cast<double>(disabled.size()) / static_cast<double>(passes.size()));
            Outcome without = compare({divergence.value}, disabled);
            if (with.divergence && !without.divergence) {
                divergence.pass = pass;
                for (const auto& [rule, count] : with.rewrites) {
                    if (!without.rewrites.contains(rule)) {
                        divergence.rules.push_back(rule);
                    }
                }
                return;
            }
            with = std::move(without);
        }
    }

    const Contest& contest_;
    sardonyx::FileOutline file_;
    Progress progress_;
};

}  // namespace

std::optional<Divergence> find_divergence(const Contest& contest) {
    return DivergenceSearch(contest).find();
}

}  // namespace onnx_run
