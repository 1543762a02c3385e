#include "tools/onnx_run/inputs/matching.h"

#include <algorithm>
#include <exception>
#include <optional>

#include "sardonyx/error.h"
#include "tools/onnx_run/inputs/name_index.h"
#include "tools/onnx_run/refuse.h"
#include "tools/onnx_run/warn.h"

namespace onnx_run {

using sardonyx::NamedValue;
using sardonyx::ValueInfo;

std::vector<ValueInfo> accepted_inputs(const sardonyx::Session& session) {
    std::vector<ValueInfo> inputs = session.inputs();
    inputs.insert(inputs.end(), session.overridable_initializers().begin(), session.overridable_initializers().end());
    return inputs;
}

const ValueInfo* find_declared(std::span<const ValueInfo> declared, std::string_view name) {
    const auto found = std::ranges::find(declared, name, &ValueInfo::name);
    return found == declared.end() ? nullptr : &*found;
}

const ValueInfo* match_input(std::span<const ValueInfo> declared, std::string_view name) {
    std::vector<std::string> names(declared.size());
    std::ranges::transform(declared, names.begin(), &ValueInfo::name);
    const std::vector<std::size_t> matches = NameIndex(names).find(name);
    if (matches.size() > 1) {
        refuse("'{}' could be input '{}' or '{}'", name, names[matches[0]], names[matches[1]]);
    }
    if (matches.empty()) {
        warn("'{}' is ignored, because the inputs are {}", name, list_names(declared));
    }
    return matches.empty() ? nullptr : &declared[matches.front()];
}

std::string list_names(std::span<const ValueInfo> declared) {
    std::string names;
    for (const ValueInfo& info : declared) {
        names += fmt::format("{}'{}'", names.empty() ? "" : ", ", info.name);
    }
    return declared.empty() ? "none" : names;
}

bool has_value_named(std::span<const NamedValue> values, std::string_view name) {
    return std::ranges::find(values, name, &NamedValue::name) != values.end();
}

NamedValue load_declared(const std::filesystem::path& file, std::span<const ValueInfo> declared,
                         std::size_t likely_index) {
    // A tensor of the wrong type is better reported by the run or the comparison.
    const auto is_tensor = [](const ValueInfo& info) { return info.type.starts_with("tensor("); };
    if (std::ranges::all_of(declared, is_tensor)) {
        return sardonyx::load_value(file);
    }
    std::optional<NamedValue> misnamed;
    std::exception_ptr first_error;
    for (std::size_t step = 0; step < declared.size(); ++step) {
        const ValueInfo& info = declared[(likely_index + step) % declared.size()];
        try {
            NamedValue loaded = is_tensor(info) ? sardonyx::load_value(file) : sardonyx::load_value(file, info.type);
            if (loaded.name.empty() || loaded.name == info.name) {
                return loaded;
            }
            misnamed = misnamed.value_or(loaded);
        } catch (const sardonyx::Error&) {
            first_error = first_error ? first_error : std::current_exception();
        }
    }
    if (!misnamed) {
        std::rethrow_exception(first_error);
    }
    return *misnamed;
}

void name_by_position(std::span<NamedValue> values, std::span<const ValueInfo> declared, std::string_view role) {
    const auto is_free = [&](const ValueInfo& info) { return !has_value_named(values, info.name); };
    for (NamedValue& value : values) {
        if (!value.name.empty()) {
            continue;
        }
        const auto free = std::ranges::find_if(declared, is_free);
        if (free == declared.end()) {
            refuse("too many {}s: {} given, but the model has {}", role, values.size(), list_names(declared));
        }
        value.name = free->name;
    }
}

}  // namespace onnx_run
