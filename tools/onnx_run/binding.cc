#include "tools/onnx_run/binding.h"

#include <algorithm>

#include "tools/onnx_run/refuse.h"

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
