#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "core/logger.h"
#include "providers/cpu/math/float32_product.h"

namespace sardonyx {

/// Reading a model needs this one before the others are looked at.
extern const char* const kDataFolderKey;

/// What a session's config entries say.
struct ConfigEntries {
    std::optional<std::chrono::microseconds> spin;
    bool allows_cpu_fallback = true;
    Float32Product float32_product = Float32Product::kPacked;

    /// Throws for a bad value, and warns of an unknown key.
    static ConfigEntries read(const std::map<std::string, std::string>& entries, const Logger& logger);
};

}  // namespace sardonyx
