#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/io/atomic_file.h"
#include "core/io/file_loader.h"
#include "core/io/input_file.h"
#include "graph/onnx/import/node_order.h"
#include "graph/onnx/saving/model_files.h"
#include "quantization/quantizer.h"
#include "quantization/widening.h"
#include "runtime/session/session_state.h"
#include "runtime/session/thread_counts.h"

namespace sardonyx {
namespace quantization {
namespace {

namespace fs = std::filesystem;

/// Settings and tokenizers, but no weights.
std::vector<fs::path> companion_files(const fs::path& folder, const fs::path& output) {
    std::vector<fs::path> files;
    for (fs::recursive_directory_iterator entry(folder); entry != fs::recursive_directory_iterator(); ++entry) {
        const fs::path& path = entry->path();
        if (std::error_code absent; path.filename().string().starts_with('.') || fs::equivalent(path, output, absent)) {
            entry.disable_recursion_pending();
        } else if (entry->is_regular_file() &&
                   std::ranges::count(std::array{".json", ".jinja", ".txt", ".model"}, path.extension()) > 0) {
            files.push_back(path.lexically_relative(folder));
        }
    }
    std::ranges::sort(files);
    return files;
}

void copy_companions(const fs::path& folder, const fs::path& output, QuantizeReport& report) {
    for (const fs::path& name : companion_files(folder, output)) {
        const InputFile file(folder / name);
        std::string contents(file.size(), ' ');
        file.read(0, std::as_writable_bytes(std::span(contents)));
        fs::create_directories((output / name).parent_path());
        write_file_atomically(output / name, contents);
        report.written.push_back(output / name);
    }
}

/// Nothing if there are no samples and the model refuses random inputs.
std::optional<Judge> try_original(const fs::path& file, const SampleMaker& maker, const QuantizeOptions& options,
                                  const Progress& progress, QuantizeReport& report) {
    const Session original(file, options.session);
    std::vector<Sample> samples;
    samples.reserve(options.samples.size());
    for (const Sample& sample : options.samples) {
        samples.push_back(maker.completed(sample));
    }
    try {
        Judge judge(original, samples.empty() ? std::vector<Sample>{maker.random()} : samples, maker.judged_outputs(),
                    progress);
        report.milliseconds_before = judge.milliseconds_of(original);
        return judge;
    } catch (const Error& error) {
        if (!samples.empty() || error.code() == ErrorCode::kCancelled) {
            throw;
        }
        report.why_unmeasured = error.what();
        return std::nullopt;
    }
}

void describe_choice(std::span<const Layer> layers, const Choice& choice, QuantizeReport& report) {
    for (size_t index = 0; index < layers.size(); ++index) {
        const std::string form(form_name(layers[index].ladder[choice[index]]));
        ++report.forms[form];
        if (choice[index] > 0) {
            report.widened.push_back({describe(*layers[index].nodes.front()), form});
        }
    }
}

/// Only one session lives at a time, and the source's weights are read as they are needed. So the peak is about one
/// copy of the model.
EncodedModel make_quantized(const generation::ModelFolder& folder, const QuantizeOptions& options,
                            const Progress& progress, QuantizeReport& report) {
    SessionOptions session = options.session;
    const Settings& settings = settings_of(session);
    progress("reading", 0);
    const SampleMaker maker(folder, settings.reading);
    const std::optional<Judge> judge = try_original(folder.file, maker, options, progress, report);

    const std::shared_ptr<ThreadPool> pool = make_thread_pool(settings.intra_op_threads, 0, ThreadPool::kUsualSpin);
    const SourceModel source(folder.file, session, *pool);
    report.bytes_before = source.file_bytes();
    const bool has_samples = judge && !options.samples.empty();
    Quantizer quantizer(source, {options.precision, has_samples, maker.is_decoder()},
                        has_samples ? judge->samples() : std::span<const Sample>(), *pool, progress);
    const Measure measure = [&](const Choice& choice, size_t most_samples) {
        return judge.value().error_of(source.open(quantizer.rewrite(choice)), most_samples);
    };
    const Choice choice = options.max_error ? widen_to_fit(quantizer.layers(), *options.max_error, measure, progress)
                                            : quantizer.usual_choice();
    describe_choice(quantizer.layers(), choice, report);

    progress("trying the result", 0);
    EncodedModel quantized = quantizer.rewrite(choice);
    const Session result = source.open(quantized);
    if (judge) {
        report.error = judge->error_of(result);
        report.milliseconds_after = judge->milliseconds_of(result);
    }
    return quantized;
}

void require_sources_kept(const fs::path& model, const fs::path& target, SessionOptions options) {
    const Model source = read_model(model, {.threshold = LogLevel::kError}, settings_of(options).reading);
    for (const InputFile& file : source.loader->files()) {
        std::error_code absent;
        require(!fs::equivalent(file.stamp().path, target, absent),
                "the output is a file of the model, whose weights would be lost");
    }
}

QuantizeReport quantize_checked(const fs::path& model, const fs::path& output, const QuantizeOptions& options) {
    require(!options.max_error || *options.max_error >= 0, "the most error must be a number that is not negative");
    require(!options.max_error || !options.samples.empty(), "keeping to an error needs samples to measure it on");
    const generation::ModelFolder folder(model);
    const bool is_folder = fs::is_directory(model);
    const fs::path target = is_folder ? output / folder.file.lexically_relative(model) : output;
    require(!is_folder || !target.lexically_relative(output).string().starts_with(".."),
            "its model lies outside the folder");
    if (is_folder) {
        fs::create_directories(target.parent_path());
    }
    require_sources_kept(folder.file, target, options.session);
    // A path that cannot be written is better found before the work than after it.
    static_cast<void>(AtomicFile(target));

    const Progress progress = options.progress ? options.progress : [](std::string_view, double) {};
    QuantizeReport report;
    EncodedModel quantized = make_quantized(folder, options, progress, report);
    progress("writing", 0);
    report.written = write_model_files(std::move(quantized), target).written;
    for (const fs::path& file : report.written) {
        report.bytes_after += fs::file_size(file);
    }
    if (is_folder) {
        copy_companions(model, output, report);
    }
    return report;
}

}  // namespace
}  // namespace quantization

QuantizeReport quantize(const std::filesystem::path& model, const std::filesystem::path& output,
                        const QuantizeOptions& options) {
    try {
        return quantization::quantize_checked(model, output, options);
    } catch (const std::filesystem::filesystem_error& error) {
        fail(ErrorCode::kFileError, "cannot quantise '{}': '{}': {}", model.string(), error.path1().string(),
             error.code().message());
    } catch (...) {
        rethrow_with_context(fmt::format("cannot quantise '{}'", model.string()));
    }
}

}  // namespace sardonyx
