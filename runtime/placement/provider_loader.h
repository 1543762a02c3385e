#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "providers/plugin.h"

namespace sardonyx {

/// Where the main library lies, and so those that it loads on request.
const std::filesystem::path& library_folder();

inline constexpr std::string_view kCpuProvider = "cpu";

/// Our name for a provider, given that or ONNX Runtime's in any letter case. Throws for an unknown one.
std::string canonical_provider_name(std::string_view name);

/// Loads a provider's library, which is never unloaded, and starts it. Throws `kProviderUnavailable` if it cannot.
std::unique_ptr<Provider> load_provider(const std::string& name, OptionReader& options, const Logger& logger);

}  // namespace sardonyx
