#pragma once

#include <functional>
#include <string_view>
#include <variant>
#include <vector>

#include "providers/kernel.h"
#include "providers/weight_packer.h"

// What ties operators to the kernels in `kernels/cpu`.

namespace sardonyx::cpu {

struct KernelEntry {
    using Bind = Kernel (*)(const Node&);
    using BindAndPack = std::function<Kernel(const Node&, WeightPacker*)>;

    std::string_view op;
    /// The one kernel that serves every node, or what makes a node's own.
    std::variant<Kernel, Bind, BindAndPack> kernel;

    /// The type in which the kernel computes data of the given one. Without this it takes every type.
    ElementType (*working_type)(ElementType) = nullptr;
};

inline ElementType only_float32(ElementType /*type*/) {
    return ElementType::kFloat32;
}

inline ElementType only_float64(ElementType /*type*/) {
    return ElementType::kFloat64;
}

/// float32 for the types that it holds exactly, and otherwise float64.
inline ElementType nearest_wide_float(ElementType type) {
    return type == ElementType::kFloat32 || bit_width(type) <= 16 ? ElementType::kFloat32 : ElementType::kFloat64;
}

/// Max pooling compares bytes as they are.
inline ElementType type_of_maxima(ElementType type) {
    return is_integer(type) && bit_width(type) == 8 ? type : nearest_wide_float(type);
}

}  // namespace sardonyx::cpu
