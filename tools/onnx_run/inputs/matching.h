#pragma once

#include <filesystem>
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

/// The input that a name in a file stands for, as `NameIndex` finds it. Null, after a warning, if there is none.
const sardonyx::ValueInfo* match_input(std::span<const sardonyx::ValueInfo> declared, std::string_view name);

/// The names in quotes, for a message.
std::string list_names(std::span<const sardonyx::ValueInfo> declared);

bool has_value_named(std::span<const sardonyx::NamedValue> values, std::string_view name);

/// Reads a file that holds one of the `declared` values. A `.pb` file does not say what kind of value it holds, so this
/// tries the type at `likely_index` and then the others, until the name in the file fits.
sardonyx::NamedValue load_declared(const std::filesystem::path& file, std::span<const sardonyx::ValueInfo> declared,
                                   std::size_t likely_index);

/// Gives each nameless value the first declared name that no value has. `role` is `input` or `output`.
void name_by_position(std::span<sardonyx::NamedValue> values, std::span<const sardonyx::ValueInfo> declared,
                      std::string_view role);

}  // namespace onnx_run
