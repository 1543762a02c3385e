#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/profiling/diagnostics.h"
#include "sardonyx/quantization.h"
#include "tools/onnx_run/inputs/data_sets.h"
#include "tools/onnx_run/inputs/input_flags.h"
#include "tools/onnx_run/progress.h"
#include "tools/onnx_run/quantities.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/session_flags.h"
#include "tools/onnx_run/text_table.h"
#include "tools/onnx_run/verbs/verbs.h"

namespace onnx_run {
namespace {

namespace fs = std::filesystem;

/// In the order of the enumerators.
const std::vector<std::string> kPrecisions{"float16", "int8", "int4"};

constexpr std::size_t kWidenedShown = 10;

/// What a file manager or an archive leaves among the user's own files.
bool is_clutter(const fs::path& path) {
    const std::string name = path.filename().string();
    return name.starts_with('.') || name == "Thumbs.db" || name == "desktop.ini" || name == "__MACOSX";
}

void describe_result(const sardonyx::QuantizeReport& result, std::size_t sample_count, Report& report) {
    std::vector<std::string> forms;
    forms.reserve(result.forms.size());
    for (const auto& [form, count] : result.forms) {
        forms.push_back(fmt::format("{} as {}", count, form));
    }
    report.print("layers: {}\n", fmt::to_string(fmt::join(forms, ", ")));
    for (std::size_t index = 0; index < std::min(result.widened.size(), kWidenedShown); ++index) {
        report.print("  {} stays {}\n", result.widened[index].node, result.widened[index].form);
    }
    if (result.widened.size() > kWidenedShown) {
        report.print("  and {} more, which --json lists\n", result.widened.size() - kWidenedShown);
    }

    const auto before = static_cast<double>(result.bytes_before);
    const auto after = static_cast<double>(result.bytes_after);
    TextRows rows{{"", "before", "after", ""},
                  {"size", format_bytes(before), format_bytes(after), fmt::format("{:.0f}%", 100 * after / before)}};
    if (result.error && result.milliseconds_before && result.milliseconds_after) {
        rows.push_back({"run", format_milliseconds(*result.milliseconds_before),
                        format_milliseconds(*result.milliseconds_after),
                        fmt::format("{:.2f} times as fast", *result.milliseconds_before / *result.milliseconds_after)});
        rows.push_back({"error", "0", fmt::format("{:.2g}", *result.error),
                        sample_count > 0 ? fmt::format("on the samples ({})", sample_count)
                                         : "on random inputs, which says little"});
    }
    report.print("\n{}\n", align_columns(rows, "<>><"));
    if (!result.why_unmeasured.empty()) {
        report.print("Speed and error need --samples, because random inputs failed: {}\n", result.why_unmeasured);
    }
}

class QuantizeVerb : public Verb {
public:
    void declare(Flags& flags) override {
        flags.argument("MODEL", model_, "An .onnx file, or a model's folder");
        flags.argument("OUTPUT", output_, "The file or folder to write");
        flags.choice("--to", kPrecisions, precision_, "The type of the weights (default: int8)");
        flags.repeated("--samples", "PATH", samples_, "A file with one run's inputs, or a folder of such files");
        flags.amount("--max-error", "X", max_error_, "Keep layers wider until the relative error is within this");
        flags.needs("--max-error", "--samples");
        input_flags_.declare_formats(flags);
        session_flags_.declare_for_loading(flags);
        flags.example(
            "quantize resnet.onnx resnet.int8.onnx --samples photos --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225");
        flags.example("quantize smollm2 smollm2-int4 --to int4");
        flags.example("quantize encoder.onnx small.onnx --to int8 --samples texts --max-error 0.05");
    }

    bool execute(Report& report) override {
        Progress progress;
        const sardonyx::QuantizeOptions options{
            .precision =
                static_cast<sardonyx::Precision>(std::ranges::find(kPrecisions, precision_) - kPrecisions.begin()),
            .samples = read_samples(progress),
            .max_error = std::isnan(max_error_) ? std::nullopt : std::optional(max_error_),
            .session = session_flags_.options(),
            .progress = [&](std::string_view stage, double fraction) { progress.show(stage, fraction); }};
        const sardonyx::QuantizeReport result = sardonyx::quantize(model_, output_, options);
        progress.erase();

        describe_result(result, options.samples.size(), report);
        report.set("model", model_);
        report.set("samples", options.samples.size());
        report.set("layers", result.forms);
        report.set("widened", json_array(result.widened, [](const sardonyx::WidenedLayer& layer) {
                       return Json{{"node", layer.node}, {"form", layer.form}};
                   }));
        report.set("before", {{"bytes", result.bytes_before}, {"run_ms", result.milliseconds_before}});
        report.set("after", {{"bytes", result.bytes_after}, {"run_ms", result.milliseconds_after}});
        report.set("relative_error", result.error);
        report.wrote({result.written.begin(), result.written.end()});
        return true;
    }

private:
    /// A folder's entries are its samples, unless it is one data set.
    [[nodiscard]] std::vector<fs::path> list_samples() const {
        std::vector<fs::path> paths;
        for (const fs::path path : samples_) {
            if (!fs::is_directory(path) || fs::exists(path / "input_0.pb")) {
                paths.push_back(path);
                continue;
            }
            std::vector<fs::path> entries = list_numbered(path, kDataSetPrefix);
            entries = entries.empty() ? list_folder(path) : entries;
            std::erase_if(entries, is_clutter);
            if (entries.empty()) {
                refuse("the folder '{}' has no samples", path.string());
            }
            paths.insert(paths.end(), entries.begin(), entries.end());
        }
        return paths;
    }

    std::vector<std::vector<sardonyx::NamedValue>> read_samples(Progress& progress) const {
        const std::vector<fs::path> paths = list_samples();
        if (paths.empty()) {
            return {};
        }
        progress.show("reading samples", 0);
        const sardonyx::Session session(sardonyx::diagnostics::model_file_of(model_), session_flags_.options());
        std::vector<std::vector<sardonyx::NamedValue>> samples;
        for (const fs::path& path : paths) {
            progress.show("reading samples", static_cast<double>(samples.size()) / static_cast<double>(paths.size()));
            InputFlags one = input_flags_;
            if (fs::is_directory(path)) {
                one.data_set = path;
            } else {
                one.files = {path};
            }
            samples.push_back(one.gather(session).values);
        }
        return samples;
    }

    std::string model_;
    std::string output_;
    std::string precision_ = "int8";
    std::vector<std::string> samples_;
    double max_error_ = std::nan("");
    InputFlags input_flags_;
    SessionFlags session_flags_;
};

}  // namespace

std::unique_ptr<Verb> make_quantize_verb() {
    return std::make_unique<QuantizeVerb>();
}

}  // namespace onnx_run
