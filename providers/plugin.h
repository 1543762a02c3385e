#pragma once

#include <memory>

#include "core/logger.h"
#include "core/option_reader.h"
#include "providers/provider.h"

// How the main library finds a provider in `libsardonyx_NAME.so` beside it. This is no part of the public promise.

namespace sardonyx {

/// A digest of the internal headers and the compiler. Every library has its own copy.
extern const char* const kBuildIdentity;

struct ProviderEntry {
    /// First, and plain text, so that it can be read from a library of any build.
    const char* build_identity;

    /// Throws `kProviderUnavailable`, with the cause and the cure, if the provider cannot start. The runtime reads the
    /// options `arena` and `memory_limit` itself.
    std::unique_ptr<Provider> (*create)(OptionReader& options, const Logger& logger);

    /// For a provider whose start would change the process: throws as `create` would, as far as that can be told
    /// without starting. Where it is null, a list of providers calls `create` to find out.
    void (*foresee)() = nullptr;
};

}  // namespace sardonyx

/// The one symbol that a provider's library exports.
extern "C" SARDONYX_API const sardonyx::ProviderEntry* sardonyx_provider_entry();
