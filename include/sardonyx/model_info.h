#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sardonyx/element_type.h"

// Later releases may add fields at the end of these structs. So read them by name, not with a structured binding.

namespace sardonyx {

/// One axis of a declared shape: a fixed size, a name such as `batch`, or neither.
struct Dimension {
    std::optional<std::int64_t> size;
    std::string name;
};

/// An input or output as the model declares it.
struct ValueInfo {
    std::string name;
    std::string type;                                    ///< As ONNX writes it, such as `tensor(float)`.
    ElementType element_type = ElementType::kUndefined;  ///< Of a tensor; undefined for other kinds of value.
    std::optional<std::vector<Dimension>> shape;         ///< Absent when not even the rank is declared.
};

/// What a model's file says about itself.
struct ModelMetadata {
    std::string producer_name;
    std::string producer_version;
    std::string domain;
    std::string description;
    std::string graph_name;
    std::string graph_description;
    std::int64_t version = 0;
    std::map<std::string, std::string> properties;
};

/// Where one node of the optimised graph runs.
struct NodePlacement {
    std::string node;  ///< The node of the file that it comes from.
    std::string op;
    std::string provider;
    std::string reason;  ///< Why the providers before this one did not take it. Empty for the first.
};

}  // namespace sardonyx
