#include "tools/onnx_run/run_command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <chrono>
#include <filesystem>
#include <set>

#include "sardonyx/sardonyx.h"
#include "tools/onnx_run/binding.h"
#include "tools/onnx_run/elements.h"
#include "tools/onnx_run/random_inputs.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/summary.h"

namespace onnx_run {
namespace {

namespace fs = std::filesystem;
using sardonyx::NamedValue;
using sardonyx::Session;
using sardonyx::Value;
using sardonyx::ValueInfo;
using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

/// An argument of the form `[NAME=]TEXT`.
struct Assignment {
    std::string name;
    std::string text;
};

Assignment split_assignment(const std::string& argument) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos) {
        return {.name = "", .text = argument};
    }
    return {.name = argument.substr(0, equals), .text = argument.substr(equals + 1)};
}

NamedValue read_input(const std::string& argument, std::span<const ValueInfo> declared, std::size_t position) {
    // A path may hold an equals sign of its own.
    std::error_code ignored;
    const Assignment assignment = fs::exists(argument, ignored) ? Assignment{"", argument} : split_assignment(argument);
    const ValueInfo* named = find_declared(declared, assignment.name);
    NamedValue input = load_declared(assignment.text, named != nullptr ? std::span(named, 1) : declared, position);
    if (!assignment.name.empty()) {
        input.name = assignment.name;
    }
    return input;
}

/// The inputs from files come first, in the order of the request.
std::vector<NamedValue> gather_inputs(const RunRequest& request, const Session& session) {
    const std::vector<ValueInfo> declared = accepted_inputs(session);
    std::vector<NamedValue> inputs;
    inputs.reserve(declared.size());
    for (const std::string& argument : request.input_files) {
        inputs.push_back(read_input(argument, declared, inputs.size()));
    }
    for (const std::string& argument : request.input_shapes) {
        inputs.push_back({.name = split_assignment(argument).name});
    }
    name_by_position(inputs, declared, "input");

    for (std::size_t index = 0; index < request.input_shapes.size(); ++index) {
        NamedValue& input = inputs[request.input_files.size() + index];
        const ValueInfo* info = find_declared(declared, input.name);
        if (info == nullptr) {
            refuse("--shape names '{}', but the model's inputs are {}", input.name, list_names(declared));
        }
        input.value =
            random_input(*info, parse_shape(split_assignment(request.input_shapes[index]).text), request.seed);
    }

    // Beside real data, an input that is left out is more likely a slip than a wish for noise.
    if (request.input_files.empty()) {
        for (const ValueInfo& info : session.inputs()) {
            if (!has_value_named(inputs, info.name) && !info.type.starts_with("optional(")) {
                inputs.push_back({info.name, random_input(info, default_shape(info, inputs, declared), request.seed)});
            }
        }
    }
    return inputs;
}

/// A name that stays inside the output folder whatever the model calls its outputs, and that is not yet `taken`.
std::string claim_file_stem(std::string name, std::set<std::string>& taken) {
    const auto is_unsafe = [](unsigned char letter) {
        return std::isalnum(letter) == 0 && letter != '-' && letter != '.';
    };
    std::ranges::replace_if(name, is_unsafe, '_');
    if (name.empty() || name.starts_with('.')) {
        name.insert(name.begin(), '_');
    }
    std::string stem = name;
    for (int copy = 2; !taken.insert(stem).second; ++copy) {
        stem = fmt::format("{}_{}", name, copy);
    }
    return stem;
}

bool fits_npy(const Value& value) {
    if (value.kind() != Value::Kind::kTensor) {
        return false;
    }
    // NumPy has every type that ONNX numbered before bfloat16, but its strings have a fixed length.
    const sardonyx::ElementType type = value.tensor().type();
    return type != sardonyx::ElementType::kString && type < sardonyx::ElementType::kBFloat16;
}

void write_outputs(const RunRequest& request, const Session& session, const std::vector<Value>& outputs) {
    const fs::path folder = request.output_folder;
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) {
        refuse("cannot make the folder '{}': {}", folder.string(), error.message());
    }
    std::set<std::string> taken;
    for (std::size_t index = 0; index < outputs.size(); ++index) {
        const std::string& name = session.outputs()[index].name;
        const std::string format = fits_npy(outputs[index]) ? request.output_format : "pb";
        const fs::path path = folder / fmt::format("{}.{}", claim_file_stem(name, taken), format);
        sardonyx::save_value(path, {name, outputs[index]});
        fmt::print("wrote {}\n", path.string());
    }
}

}  // namespace

void run_model(const RunRequest& request, const sardonyx::SessionOptions& options) {
    const Clock::time_point load_start = Clock::now();
    const Session session(request.model, options);
    const Milliseconds load_time = Clock::now() - load_start;

    const std::vector<NamedValue> inputs = gather_inputs(request, session);
    const Clock::time_point run_start = Clock::now();
    const std::vector<Value> outputs = session.run(inputs);
    const Milliseconds run_time = Clock::now() - run_start;

    fmt::print("{}: loaded in {:.1f} ms, first run in {:.2f} ms\n", request.model, load_time.count(), run_time.count());
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        const bool is_random = index >= request.input_files.size();
        fmt::print("input {}: {}{}\n", inputs[index].name, type_and_shape(inputs[index].value),
                   is_random ? fmt::format(", random with seed {}", request.seed) : "");
    }
    for (std::size_t index = 0; index < outputs.size(); ++index) {
        fmt::print("output {}: {}\n{}", session.outputs()[index].name, type_and_shape(outputs[index]),
                   summarize_elements(outputs[index]));
    }
    if (!request.output_folder.empty()) {
        write_outputs(request, session, outputs);
    }
}

}  // namespace onnx_run
