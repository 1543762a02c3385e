#include <fmt/format.h>

#include "runtime/profiling/diagnostics.h"
#include "tools/onnx_run/diff/divergence.h"
#include "tools/onnx_run/diff/non_finite.h"
#include "tools/onnx_run/inputs/input_flags.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

void describe_divergence(const Divergence& divergence, Report& report) {
    report.print("\nThey part at {}, in the value '{}':\n  {}\n", divergence.node, divergence.value,
                 divergence.difference);
    if (!divergence.candidate_form.empty()) {
        report.print("  The candidate computes it as {}{}{}.\n", divergence.candidate_form,
                     divergence.reference_form.empty() ? "" : ", and the reference as ", divergence.reference_form);
    }
    if (!divergence.pass) {
        report.print("  No rewrite is the cause: they differ with every pass switched off.\n");
    } else {
        const std::string rules = fmt::format(", which in this model leads to {}", fmt::join(divergence.rules, ", "));
        report.print("  The cause is the pass {}{}.\n", *divergence.pass, divergence.rules.empty() ? "" : rules);
    }
}

Json divergence_to_json(const Divergence& divergence) {
    return {{"node", divergence.node},
            {"value", divergence.value},
            {"difference", divergence.difference},
            {"candidate_form", divergence.candidate_form},
            {"reference_form", divergence.reference_form},
            {"pass", divergence.pass},
            {"rules", divergence.rules}};
}

class DiffVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("MODEL", model_, "An .onnx file");
        flags.option("--against", "onnxruntime|LIBRARY", reference_library_,
                     "Take the installed ONNX Runtime, or this library of it, as the reference");
        flags.choice("--against-level", SessionFlags::kLevels, reference_level_,
                     "The reference's level. With none of these flags, it is disabled, on cpu");
        flags.repeated("--against-provider", "NAME[:KEY=VALUE,...]", reference_providers_, "The reference's providers");
        flags.excludes("--against", "--against-provider");
        contest_.tolerance.declare(flags);
        non_finite_.declare(flags);
        input_flags_.declare(flags);
        candidate_.declare_for_running(flags);
        flags.example("diff model.onnx --input image.npy --against onnxruntime");
        flags.example("diff model.onnx --provider cuda --against-provider cpu --rtol 1e-2");
    }

    bool execute(Report& report) override {
        report.set("model", model_);
        const Inputs inputs = input_flags_.gather(sardonyx::Session(model_, candidate_.options()));
        contest_.inputs = inputs.values;
        contest_.graph = sardonyx::diagnostics::outline_file(model_, candidate_.options()).graph;
        contest_.candidate = make_own_side(model_, candidate_);
        contest_.reference = make_reference();

        const Observation actual = contest_.candidate->observe(inputs.values, contest_.graph.outputs, {});
        const Observation expected = contest_.reference->observe(inputs.values, contest_.graph.outputs, {});
        report.print("candidate: {}\nreference: {}\n", actual.description, expected.description);
        report.set("candidate", actual.description);
        report.set("reference", expected.description);
        inputs.describe(report);

        std::vector<sardonyx::NamedValue> outputs;
        outputs.reserve(actual.values.size());
        for (const sardonyx::Value& value : actual.values) {
            outputs.push_back({contest_.graph.outputs[outputs.size()], value});
        }
        const bool agree = compare_outputs(outputs, expected.values, report);
        const std::optional<Divergence> divergence = agree ? std::nullopt : find_divergence(contest_);
        if (divergence) {
            describe_divergence(*divergence, report);
        } else if (!agree) {
            report.print("\nThe difference did not come back in further runs, so it cannot be traced.\n");
        }
        report.set("agree", agree);
        report.set("parting", divergence ? divergence_to_json(*divergence) : Json());
        const bool makes_nan = non_finite_.explain(model_, candidate_, inputs.values, outputs, report);
        return agree && !makes_nan;
    }

private:
    [[nodiscard]] std::unique_ptr<Side> make_reference() const {
        SessionFlags flags = candidate_;
        if (!reference_library_.empty()) {
            flags.level = reference_level_.empty() ? "all" : reference_level_;
            return make_onnx_runtime_side(model_, flags, reference_library_);
        }
        if (reference_level_.empty() && reference_providers_.empty()) {
            flags.level = "disabled";
            flags.providers.clear();
        }
        flags.level = reference_level_.empty() ? flags.level : reference_level_;
        flags.providers = reference_providers_.empty() ? flags.providers : reference_providers_;
        return make_own_side(model_, flags);
    }

    bool compare_outputs(const std::vector<sardonyx::NamedValue>& actual, const std::vector<sardonyx::Value>& expected,
                         Report& report) const {
        bool all_agree = true;
        Json outputs = Json::array();
        for (std::size_t index = 0; index < actual.size(); ++index) {
            const auto& [name, value] = actual[index];
            Comparison comparison(contest_.tolerance);
            const std::optional<std::string> difference = comparison.find_difference(value, expected[index]);
            const NonFiniteCounts counts = NonFiniteCounts::of(value);
            const double error = comparison.max_absolute_error();
            report.print("output {}: {}{}\n", name,
                         difference.value_or(counts.any() ? "both sides have " + to_string(counts) : "agrees"),
                         error > 0 ? fmt::format("; the largest finite error is {:.3g}", error) : "");
            outputs.push_back({{"name", name}, {"difference", difference}, {"max_absolute_error", error}});
            all_agree = all_agree && !difference;
        }
        report.set("outputs", std::move(outputs));
        return all_agree;
    }

    std::string model_;
    SessionFlags candidate_;
    Contest contest_;
    std::string reference_library_;
    std::string reference_level_;
    std::vector<std::string> reference_providers_;
    NonFiniteFlags non_finite_;
    InputFlags input_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_diff_verb() {
    return std::make_unique<DiffVerb>();
}

}  // namespace onnx_run
