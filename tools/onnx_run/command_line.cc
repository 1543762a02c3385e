#include "tools/onnx_run/command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "sardonyx/environment.h"
#include "tools/onnx_run/report.h"

namespace onnx_run {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr std::size_t kHelpColumn = 36;

constexpr const char* kFooter = R"(Examples:
  onnx_run model.onnx --input image.npy --output-dir results
  onnx_run bench model.onnx --shape input_ids=1x128 --tune
  onnx_run profile --help)";

CLI::Validator at_least(double least) {
    const auto complain = [least](const std::string& text) {
        const double number = std::strtod(text.c_str(), nullptr);
        return std::isfinite(number) && number >= least ? "" : fmt::format("must be at least {}, not {}", least, text);
    };
    return {complain, ""};
}

void supply_default_verb(std::span<const NamedVerb> verbs, std::vector<std::string>& arguments) {
    const std::string& first = arguments.front();
    const bool is_verb = std::ranges::find(verbs, first, &NamedVerb::name) != verbs.end();
    if (!is_verb && first != "-h" && first != "--help" && first != "--version") {
        arguments.insert(arguments.begin(), verbs.front().name);
    }
}

int execute(const NamedVerb& named, bool as_json) {
    Report report(named.name, as_json);
    bool succeeded = false;
    try {
        succeeded = named.verb->execute(report);
    } catch (const std::exception& error) {
        fmt::print(stderr, "onnx_run: {}\n", error.what());
        report.set("error", error.what());
    }
    report.finish();
    return succeeded ? 0 : kFailure;
}

}  // namespace

void Flags::example(const std::string& command) {
    const std::string earlier = verb_.get_footer();
    verb_.footer((earlier.empty() ? "Examples:" : earlier) + "\n  onnx_run " + command);
}

void Flags::group(const std::string& title) {
    verb_.option_defaults()->group(title);
}

void Flags::argument(const std::string& name, std::string& value, const std::string& help) {
    verb_.add_option(name, value, help)->type_name("")->required();
}

void Flags::argument(const std::string& name, std::vector<std::string>& values, const std::string& help) {
    verb_.add_option(name, values, help)->type_name("")->required();
}

void Flags::any_arguments() {
    verb_.allow_extras();
}

void Flags::flag(const std::string& names, bool& value, const std::string& help) {
    verb_.add_flag(names, value, help);
}

void Flags::option(const std::string& names, const std::string& form, std::string& value, const std::string& help) {
    verb_.add_option(names, value, help)->type_name(form);
}

void Flags::repeated(const std::string& names, const std::string& form, std::vector<std::string>& values,
                     const std::string& help) {
    verb_.add_option(names, values, help)->type_name(form)->allow_extra_args(false);
}

void Flags::choice(const std::string& names, const std::vector<std::string>& choices, std::string& value,
                   const std::string& help) {
    verb_.add_option(names, value, help)->check(CLI::IsMember(choices))->option_text(CLI::detail::join(choices, "|"));
}

void Flags::count(const std::string& names, int least, int& value, const std::string& help) {
    verb_.add_option(names, value, help)->type_name("N")->check(at_least(least));
}

void Flags::seed(const std::string& names, std::uint32_t& value, const std::string& help) {
    verb_.add_option(names, value, help)->type_name("N");
}

void Flags::amount(const std::string& names, const std::string& form, double& value, const std::string& help) {
    verb_.add_option(names, value, help)->type_name(form)->check(at_least(0));
}

void Flags::needs(const std::string& name, const std::string& other) {
    verb_.get_option(name)->needs(verb_.get_option(other));
}

void Flags::excludes(const std::string& name, const std::string& other) {
    verb_.get_option(name)->excludes(verb_.get_option(other));
}

int execute_command_line(std::span<const NamedVerb> verbs, std::vector<std::string> arguments) {
    bool as_json = false;
    CLI::App app("Runs ONNX models with Sardonyx.", "onnx_run");
    app.get_formatter()->column_width(kHelpColumn);
    for (const NamedVerb& named : verbs) {
        Flags flags(*app.add_subcommand(named.name, named.summary));
        flags.flag("--json", as_json, "Print one JSON object in place of text");
        named.verb->declare(flags);
    }
    // These come after the verbs, which would inherit them.
    app.footer(kFooter);
    app.require_subcommand(1);
    app.set_version_flag("--version", "onnx_run " + std::string(sardonyx::version()));

    if (arguments.empty()) {
        std::fputs(app.help().c_str(), stderr);
        return kBadUsage;
    }
    try {
        supply_default_verb(verbs, arguments);
        std::ranges::reverse(arguments);  // CLI11 takes them from the back.
        app.parse(arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : kBadUsage;
    }
    return execute(*std::ranges::find(verbs, app.get_subcommands().front()->get_name(), &NamedVerb::name), as_json);
}

}  // namespace onnx_run
