#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>

#include "core/logger.h"
#include "providers/cpu/products/float32_product.h"

namespace sardonyx {

struct Settings;

/// Notes an entry. One that stands for another option sets that at once. Throws if its value is bad.
void add_config_entry(Settings& settings, const std::string& key, const std::string& value);

/// What a session's config entries say.
struct ConfigEntries {
    std::optional<std::chrono::microseconds> spin;
    bool allows_cpu_fallback = true;
    Float32Product float32_product = Float32Product::kPacked;

    /// Throws for a bad value, and warns of an unknown key.
    static ConfigEntries read(const std::map<std::string, std::string>& entries, const Logger& logger);
};

}  // namespace sardonyx
