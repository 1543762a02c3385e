#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "sardonyx/session.h"

// Matching values to the inputs and outputs that a model declares.

namespace onnx_run {

/// The inputs that a run needs, and then those that have a default.
std::vector<sardonyx::ValueInfo> accepted_inputs(const sardonyx::Session& session);

/// Null if there is none with that name.
const sardonyx::ValueInfo* find_declared(std::span<const sardonyx::ValueInfo> declared, std::string_view name);

/// The names in quotes, for a message.
std::string list_names(std::span<const sardonyx::ValueInfo> declared);

bool has_value_named(std::span<const sardonyx::NamedValue> values, std::string_view name);

/// Gives each nameless value the first declared name that no value has. `role` is `input` or `output`.
void name_by_position(std::span<sardonyx::NamedValue> values, std::span<const sardonyx::ValueInfo> declared,
                      std::string_view role);

}  // namespace onnx_run
