// The command line of onnx_run. CLI11 is slow to compile, so no other file includes it.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

#include "sardonyx/sardonyx.h"
#include "tools/onnx_run/run_command.h"
#include "tools/onnx_run/test_command.h"

namespace onnx_run {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

constexpr const char* kExamples = R"(Examples:
  onnx_run model.onnx --input image.npy --output-dir results
  onnx_run model.onnx --shape input_ids=1x128 --threads 2
  onnx_run test cases --optimization-level basic)";

/// The flags that every verb takes to configure its sessions.
class SessionFlags {
public:
    void add_to(CLI::App& verb) {
        verb.option_defaults()->group("Session options");
        verb.add_option("--optimization-level", optimization_level_, "How far to optimise (default: all)")
            ->check(CLI::IsMember(optimization_levels_));
        verb.add_option("--disable-pass", disabled_passes_, "Switch off an optimiser pass; may be repeated")
            ->type_name("NAME")
            ->allow_extra_args(false);
        verb.add_option("--threads", threads_, "Threads for each operator (default: 0, one for each core)")
            ->type_name("N");
        verb.add_flag("--no-memory-arena", no_arena_, "Give working memory back after each use");
        verb.add_flag("--no-memory-pattern", no_pattern_, "Allocate buffer by buffer, not as one planned block");
        verb.add_option("--log-level", log_level_, "The least severe messages to show (default: warning)")
            ->check(CLI::IsMember(log_levels_));
    }

    [[nodiscard]] sardonyx::SessionOptions to_options() const {
        sardonyx::SessionOptions options;
        options
            .set_optimization_level(enumerator<sardonyx::OptimizationLevel>(optimization_levels_, optimization_level_))
            .set_intra_op_threads(threads_)
            .set_memory_arena(!no_arena_)
            .set_memory_pattern(!no_pattern_)
            .set_log_level(enumerator<sardonyx::LogLevel>(log_levels_, log_level_));
        for (const std::string& pass : disabled_passes_) {
            options.disable_pass(pass);
        }
        return options;
    }

private:
    template <typename Enum>
    static Enum enumerator(const std::vector<std::string>& names, const std::string& name) {
        return static_cast<Enum>(std::ranges::find(names, name) - names.begin());
    }

    // In the order of the enumerators.
    const std::vector<std::string> optimization_levels_{"disabled", "basic", "extended", "all"};
    const std::vector<std::string> log_levels_{"verbose", "info", "warning", "error", "fatal"};

    std::string optimization_level_ = "all";
    std::vector<std::string> disabled_passes_;
    int threads_ = 0;
    bool no_arena_ = false;
    bool no_pattern_ = false;
    std::string log_level_ = "warning";
};

CLI::App& add_run_verb(CLI::App& app, RunRequest& request) {
    CLI::App& verb =
        *app.add_subcommand("run", "Run a model once and summarise its outputs. The word may be left out.");
    verb.add_option("MODEL", request.model, "An .onnx file")->type_name("")->required();
    verb.add_option("-i,--input", request.input_files, "Read an input from a .npy or .pb file; may be repeated")
        ->type_name("[NAME=]FILE")
        ->allow_extra_args(false);
    verb.add_option("--shape", request.input_shapes,
                    "Make a random input of a shape such as 1x3x224x224; may be repeated")
        ->type_name("[NAME=]SHAPE")
        ->allow_extra_args(false);
    verb.add_option("--seed", request.seed, "The seed of random inputs (default: 0)")->type_name("N");
    CLI::Option* folder =
        verb.add_option("-o,--output-dir", request.output_folder, "Write each output to this folder")->type_name("DIR");
    verb.add_option("--output-format", request.output_format, "The format of those files (default: npy where it fits)")
        ->check(CLI::IsMember({"npy", "pb"}))
        ->needs(folder);
    return verb;
}

CLI::App& add_test_verb(CLI::App& app, std::vector<std::string>& folders) {
    CLI::App& verb =
        *app.add_subcommand("test", "Check models against expected outputs, in ONNX's backend-test layout.");
    verb.add_option("DIR", folders, "A case, or a folder with cases at any depth")->type_name("")->required();
    return verb;
}

/// Puts `run` in front of arguments that start with no verb.
void supply_default_verb(const CLI::App& app, std::vector<std::string>& arguments) {
    const std::string& first = arguments.front();
    const bool is_verb = !app.get_subcommands([&](const CLI::App* verb) { return verb->check_name(first); }).empty();
    if (!is_verb && first != "-h" && first != "--help" && first != "--version") {
        arguments.insert(arguments.begin(), "run");
    }
}

int execute(std::vector<std::string> arguments) {
    RunRequest run_request;
    std::vector<std::string> test_folders;
    SessionFlags session_flags;

    CLI::App app("Runs ONNX models with Sardonyx.", "onnx_run");
    CLI::App& run_verb = add_run_verb(app, run_request);
    CLI::App& test_verb = add_test_verb(app, test_folders);
    session_flags.add_to(run_verb);
    session_flags.add_to(test_verb);
    // These come after the verbs, which would inherit them.
    app.footer(kExamples);
    app.set_help_flag();
    app.set_help_all_flag("-h,--help", "Print this help message and exit");
    app.require_subcommand(1);
    app.set_version_flag("--version", "onnx_run " + std::string(sardonyx::version()));

    if (arguments.empty()) {
        std::fputs(app.help().c_str(), stderr);
        return kBadUsage;
    }
    try {
        supply_default_verb(app, arguments);
        std::ranges::reverse(arguments);  // CLI11 takes them from the back.
        app.parse(arguments);
    } catch (const CLI::ParseError& error) {
        return app.exit(error) == 0 ? 0 : kBadUsage;
    }

    if (test_verb.parsed()) {
        return run_test_cases(test_folders, session_flags.to_options()) ? 0 : kFailure;
    }
    run_model(run_request, session_flags.to_options());
    return 0;
}

}  // namespace
}  // namespace onnx_run

int main(int argc, char** argv) {
    try {
        return onnx_run::execute({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::fflush(stdout);
        std::fprintf(stderr, "onnx_run: %s\n", error.what());
        return onnx_run::kFailure;
    }
}
