#include "tools/onnx_run/diff/divergence.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/progress.h"
#include "tools/onnx_run/values/elements.h"

namespace onnx_run {
namespace {

namespace diagnostics = sardonyx::diagnostics;

/// The root mean square of a tensor's finite floats.
double typical_size(const sardonyx::Value& value) {
    if (value.kind() != sardonyx::Value::Kind::kTensor || !onnx_run::is_float(value.tensor().type())) {
        return 0;
    }
    double sum = 0;
    for (std::size_t index = 0; index < value.tensor().element_count(); ++index) {
        const double number = to_double(element_at(value.tensor(), index));
        sum += std::isfinite(number * number) ? number * number : 0;
    }
    return sum > 0 ? std::sqrt(sum / static_cast<double>(value.tensor().element_count())) : 0;
}

class DivergenceSearch {
public:
    explicit DivergenceSearch(const Contest& contest) : contest_(contest), producers_(producers_of(contest.graph)) {}

    std::optional<Divergence> find() {
        progress_.show("comparing values", 0);
        // To ask for a value inside a fusion would undo the fusion, and with it the difference.
        const Names& outputs = contest_.graph.outputs;
        const auto candidate_forms = contest_.candidate->observe(contest_.inputs, outputs, {}).forms;
        const auto reference_forms = contest_.reference->observe(contest_.inputs, outputs, {}).forms;
        Names shared = needed_values(contest_.graph, outputs);
        std::erase_if(shared, [&](const std::string& name) {
            const bool is_in_reference = reference_forms.empty() || reference_forms.contains(name);
            return std::ranges::count(outputs, name) == 0 && !(candidate_forms.contains(name) && is_in_reference);
        });
        std::optional<Divergence> divergence = compare(shared, {}).divergence;
        if (!divergence) {
            is_lenient_ = false;
            divergence = compare(shared, {}).divergence;
        }
        if (!divergence) {
            return std::nullopt;
        }
        blame_pass(*divergence);
        if (!divergence->pass) {
            // No rewrite matters, so values that a provider or a fusion hid may be looked at too.
            const Names earlier = needed_values(contest_.graph, {divergence->value});
            divergence = compare(earlier, diagnostics::pass_names()).divergence.value_or(*divergence);
        }
        return divergence;
    }

private:
    struct Outcome {
        std::optional<Divergence> divergence;
        std::map<std::string, int> rewrites;  ///< Of both sides.
    };

    [[nodiscard]] Outcome compare(const Names& values, const Names& disabled_passes) const {
        Observation candidate = contest_.candidate->observe(contest_.inputs, values, disabled_passes);
        Observation reference = contest_.reference->observe(contest_.inputs, values, disabled_passes);

        Outcome outcome{.rewrites = candidate.rewrites};
        outcome.rewrites.insert(reference.rewrites.begin(), reference.rewrites.end());
        for (std::size_t index = 0; index < values.size() && !outcome.divergence; ++index) {
            Tolerance tolerance = contest_.tolerance;
            tolerance.absolute += is_lenient_ ? tolerance.relative * typical_size(reference.values[index]) : 0;
            if (const auto difference =
                    Comparison(tolerance).find_difference(candidate.values[index], reference.values[index])) {
                const std::string& value = values[index];
                outcome.divergence = Divergence{.node = producers_.at(value)->name,
                                                .value = value,
                                                .difference = *difference,
                                                .candidate_form = candidate.forms[value],
                                                .reference_form = reference.forms[value]};
            }
        }
        return outcome;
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
    std::map<std::string, const sardonyx::NodeOutline*> producers_;

    /// Where large numbers cancel, harmless rounding is beyond the tolerance, and would take the blame for a later
    /// fault. So the search first measures errors against the size of the whole tensor.
    bool is_lenient_ = true;

    Progress progress_;
};

}  // namespace

std::optional<Divergence> find_divergence(const Contest& contest) {
    return DivergenceSearch(contest).find();
}

}  // namespace onnx_run
