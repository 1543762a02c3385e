#include <fmt/format.h>

#include "tools/onnx_run/diff/divergence.h"
#include "tools/onnx_run/inputs/input_flags.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

using sardonyx::Session;

std::string describe_side(const SessionFlags& flags, const Session& session) {
    return fmt::format("level {} on {}", flags.level, fmt::join(session.providers(), ", "));
}

void describe_divergence(const Divergence& divergence, Report& report) {
    report.print("\nThey part at {}, in the value '{}':\n  {}\n", divergence.node, divergence.value,
                 divergence.difference);
    if (!divergence.candidate_form.empty() && !divergence.reference_form.empty()) {
        report.print("  The candidate computes it as {}, and the reference as {}.\n", divergence.candidate_form,
                     divergence.reference_form);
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
        flags.argument("MODEL", contest_.model, "An .onnx file");
        flags.choice("--against-level", SessionFlags::kLevels, reference_level_,
                     "The reference's level. With neither flag, it is disabled, on cpu");
        flags.repeated("--against-provider", "NAME[:KEY=VALUE,...]", reference_providers_, "The reference's providers");
        contest_.tolerance.declare(flags);
        input_flags_.declare(flags);
        contest_.candidate.declare_for_running(flags);
        flags.example("diff model.onnx --input image.npy");
        flags.example("diff model.onnx --provider cuda --against-provider cpu --rtol 1e-2");
    }

    bool execute(Report& report) override {
        contest_.reference = reference_flags();

        report.set("model", contest_.model);
        const bool agree = compare_outputs(Session(contest_.model, contest_.candidate.options()), report);
        const std::optional<Divergence> divergence = agree ? std::nullopt : find_divergence(contest_);
        if (divergence) {
            describe_divergence(*divergence, report);
        } else if (!agree) {
            report.print("\nThe difference did not come back in further runs, so it cannot be traced.\n");
        }
        report.set("agree", agree);
        report.set("parting", divergence ? divergence_to_json(*divergence) : Json());
        return agree;
    }

private:
    [[nodiscard]] SessionFlags reference_flags() const {
        SessionFlags flags = contest_.candidate;
        if (reference_level_.empty() && reference_providers_.empty()) {
            flags.level = "disabled";
            flags.providers.clear();
        }
        flags.level = reference_level_.empty() ? flags.level : reference_level_;
        flags.providers = reference_providers_.empty() ? flags.providers : reference_providers_;
        return flags;
    }

    bool compare_outputs(const Session& candidate, Report& report) {
        const Session reference(contest_.model, contest_.reference.options());
        const std::string candidate_text = describe_side(contest_.candidate, candidate);
        const std::string reference_text = describe_side(contest_.reference, reference);
        report.print("candidate: {}\nreference: {}\n", candidate_text, reference_text);
        report.set("candidate", candidate_text);
        report.set("reference", reference_text);

        const Inputs inputs = input_flags_.gather(candidate);
        inputs.describe(report);
        contest_.inputs = inputs.values;
        const std::vector<sardonyx::Value> actual = candidate.run(inputs.values, {}, contest_.candidate.run_options());
        const std::vector<sardonyx::Value> expected =
            reference.run(inputs.values, {}, contest_.reference.run_options());

        bool all_agree = true;
        Json outputs = Json::array();
        for (std::size_t index = 0; index < actual.size(); ++index) {
            const std::string& name = candidate.outputs()[index].name;
            Comparison comparison(contest_.tolerance);
            const std::optional<std::string> difference = comparison.find_difference(actual[index], expected[index]);
            const double error = comparison.max_absolute_error();
            report.print("output {}: {}{}\n", name, difference.value_or("agrees"),
                         error > 0 ? fmt::format("; the largest finite error is {:.3g}", error) : "");
            outputs.push_back(
                {{"name", name}, {"difference", difference}, {"max_absolute_error", comparison.max_absolute_error()}});
            all_agree = all_agree && !difference;
        }
        report.set("outputs", std::move(outputs));
        return all_agree;
    }

    Contest contest_;
    std::string reference_level_;
    std::vector<std::string> reference_providers_;
    InputFlags input_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_diff_verb() {
    return std::make_unique<DiffVerb>();
}

}  // namespace onnx_run
