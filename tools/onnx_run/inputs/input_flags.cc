#include "tools/onnx_run/inputs/input_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "tools/onnx_run/inputs/data_sets.h"
#include "tools/onnx_run/inputs/json_file.h"
#include "tools/onnx_run/inputs/matching.h"
#include "tools/onnx_run/inputs/npz_file.h"
#include "tools/onnx_run/inputs/random_inputs.h"
#include "tools/onnx_run/inputs/text_file.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/report.h"
#include "tools/onnx_run/values/elements.h"
#include "tools/onnx_run/values/value_json.h"
#include "tools/onnx_run/words.h"

namespace onnx_run {
namespace {

namespace fs = std::filesystem;
using sardonyx::NamedValue;
using sardonyx::Session;
using sardonyx::ValueInfo;

const std::set<std::string> kImageExtensions{".bmp", ".gif", ".j2k", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm",
                                             ".pgm", ".png", ".pnm", ".ppm",  ".tif", ".tiff", ".webp"};
const std::set<std::string> kJsonExtensions{".json", ".jsonl", ".ndjson"};
const std::set<std::string> kTableExtensions{".csv", ".dat", ".out", ".tsv", ".txt"};

std::string join(const std::set<std::string>& extensions) {
    return fmt::to_string(fmt::join(extensions, ", "));
}

/// A path may hold an equals sign of its own.
Assignment split_file_argument(const std::string& argument) {
    std::error_code ignored;
    return fs::exists(argument, ignored) ? Assignment{"", argument} : split_assignment(argument);
}

/// Whether the library reads it. Such a file holds one value, whatever the model declares.
bool is_value_file(const fs::path& path) {
    const std::string extension = lower_case(path.extension().string());
    return extension == ".npy" || extension == ".pb";
}

const ValueInfo& require_input(std::span<const ValueInfo> declared, const std::string& name, std::string_view flag) {
    const ValueInfo* input = find_declared(declared, name);
    if (input == nullptr) {
        refuse("{} names '{}', but the model's inputs are {}", flag, name, list_names(declared));
    }
    return *input;
}

class InputGatherer {
public:
    InputGatherer(const InputFlags& flags, const Session& session)
        : flags_(flags), session_(session), declared_(accepted_inputs(session)) {}

    Inputs gather() {
        for (const std::string& argument : flags_.table.columns) {
            if (const std::string name = split_assignment(argument).name; !name.empty()) {
                require_input(declared_, name, "--columns");
            }
        }
        if (!flags_.data_set.empty()) {
            values_ = load_data_set(flags_.data_set, "input", declared_);
        }
        std::vector<Assignment> files(flags_.files.size());
        std::ranges::transform(flags_.files, files.begin(), split_file_argument);
        for (const Assignment& file : files) {
            if (!file.name.empty()) {
                claimed_.insert(require_input(declared_, file.name, "--input").name);
            }
        }
        for (const std::string& argument : flags_.shapes) {
            claimed_.insert(split_assignment(argument).name);
        }
        for (const Assignment& file : files) {
            add_file(file);
        }
        const std::size_t first_random = values_.size();
        add_random();
        return {.values = values_, .first_random = first_random, .seed = flags_.seed};
    }

private:
    void add_file(const Assignment& file) {
        const ValueInfo* named = find_declared(declared_, file.name);
        if (is_value_file(file.text)) {
            NamedValue input =
                load_declared(file.text, named != nullptr ? std::span(named, 1) : declared_, values_.size());
            values_.push_back({named != nullptr ? file.name : input.name, input.value});
            return;
        }
        try {
            for (NamedValue& input : convert(file.text, named != nullptr ? std::vector{*named} : free_inputs())) {
                values_.push_back({named != nullptr ? file.name : input.name, input.value});
            }
        } catch (const std::runtime_error& error) {
            refuse("cannot read '{}': {}", file.text, error.what());
        }
    }

    /// Those that have no value and are not about to get one, by name or by position.
    [[nodiscard]] std::vector<ValueInfo> free_inputs() const {
        std::vector<ValueInfo> free;
        auto positional = std::ranges::count_if(values_, [](const NamedValue& value) { return value.name.empty(); });
        for (const ValueInfo& info : declared_) {
            if (!claimed_.contains(info.name) && !has_value_named(values_, info.name) && positional-- <= 0) {
                free.push_back(info);
            }
        }
        if (free.empty()) {
            refuse("no input is left for it: the model has {}", list_names(declared_));
        }
        return free;
    }

    [[nodiscard]] std::vector<NamedValue> convert(const fs::path& path, const std::vector<ValueInfo>& inputs) const {
        const std::string extension = lower_case(path.extension().string());
        if (kImageExtensions.contains(extension)) {
            return {{inputs.front().name, read_image(read_bytes(path), inputs.front(), flags_.image)}};
        }
        if (kTableExtensions.contains(extension)) {
            const auto is_required = [&](const ValueInfo& info) {
                return inputs.size() == 1 || find_declared(session_.inputs(), info.name) != nullptr;
            };
            return read_table(read_text(path, flags_.encoding), extension, inputs,
                              std::ranges::count_if(inputs, is_required), flags_.table);
        }
        if (!kJsonExtensions.contains(extension) && extension != ".npz") {
            refuse("its name must end in .npy, .npz, .pb, {}, {} or, for an image, {}", join(kJsonExtensions),
                   join(kTableExtensions), join(kImageExtensions));
        }
        std::vector<NamedValue> values =
            extension == ".npz" ? read_npz(path, inputs)
                                : read_json_inputs(read_text(path, flags_.encoding), inputs, extension != ".json");
        if (values.empty()) {
            refuse("it holds nothing for the inputs {}", list_names(inputs));
        }
        return values;
    }

    void add_random() {
        const std::size_t first = values_.size();
        for (const std::string& argument : flags_.shapes) {
            values_.push_back({.name = split_assignment(argument).name});
        }
        name_by_position(values_, declared_, "input");
        for (std::size_t index = 0; index < flags_.shapes.size(); ++index) {
            NamedValue& input = values_[first + index];
            input.value = random_input(require_input(declared_, input.name, "--shape"),
                                       parse_shape(split_assignment(flags_.shapes[index]).text), flags_.seed);
        }
        // Beside real data, an input that is left out is more likely a slip than a wish for noise.
        if (!flags_.files.empty() || !flags_.data_set.empty()) {
            return;
        }
        for (const ValueInfo& info : session_.inputs()) {
            if (!has_value_named(values_, info.name) && !info.type.starts_with("optional(")) {
                values_.push_back(
                    {info.name, random_input(info, default_shape(info, values_, declared_), flags_.seed)});
            }
        }
    }

    const InputFlags& flags_;
    const Session& session_;
    std::vector<ValueInfo> declared_;
    std::set<std::string> claimed_;
    std::vector<NamedValue> values_;
};

}  // namespace

void Inputs::describe(Report& report, std::string_view key) const {
    Json described = Json::array();
    for (std::size_t index = 0; index < values.size(); ++index) {
        const auto& [name, value] = values[index];
        const bool is_random = index >= first_random;
        report.print("input {}: {}{}\n", name, type_and_shape(value),
                     is_random ? fmt::format(", random with seed {}", seed) : "");
        Json fields = describe_as_json(name, value);
        fields["random"] = is_random;
        described.emplace_back(std::move(fields));
    }
    report.set(key, std::move(described));
}

void InputFlags::declare(Flags& flags) {
    flags.group("Inputs");
    flags.repeated("-i,--input", "[NAME=]FILE", files,
                   "Read a .npy, .npz, .pb, .json, .jsonl or .csv file, or an image");
    flags.option("--data-set", "DIR", data_set, "Read input_0.pb, input_1.pb and so on from a folder");
    flags.repeated("--shape", "[NAME=]SHAPE", shapes, "Make a random input of a shape such as 1x3x224x224");
    flags.seed("--seed", seed, "The seed of random inputs (default: 0)");
    declare_formats(flags);
}

void InputFlags::declare_formats(Flags& flags) {
    flags.option("--encoding", "NAME", encoding, "Of text files without a byte-order mark (default: UTF-8)");
    flags.group("Tables");
    table.declare(flags);
    flags.group("Images");
    image.declare(flags);
}

Inputs InputFlags::gather(const Session& session) const {
    return InputGatherer(*this, session).gather();
}

}  // namespace onnx_run
