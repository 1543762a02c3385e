#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace sardonyx {

/// What a node of a file may have, from one version of its operator until the next that is listed.
struct Schema {
    std::string_view op;
    std::int64_t since;
    std::size_t inputs;           ///< At most.
    std::size_t outputs;          ///< At most.
    std::string_view attributes;  ///< Their names, with spaces between.
};

/// The versions of a built-in operator, oldest first. Empty for any other.
std::span<const Schema> schemas_of(std::string_view domain, std::string_view op);

}  // namespace sardonyx
