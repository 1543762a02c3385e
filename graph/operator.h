#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/element_traits.h"
#include "core/geometry.h"
#include "graph/attributes.h"

namespace sardonyx {

class Inference;

/// One input of an operator.
struct Parameter {
    enum class Type : std::uint8_t {
        kData,  ///< All such inputs of a node have one type, which the operator's `data_types` admits.
        kIndex,
        kBool,
        kNumber,  ///< Any float or integer, whatever the other inputs are.
    };

    Type type = Type::kData;
    bool optional = false;

    /// Whether the shape function reads this input's elements, so that a plan has to know them.
    bool decides_shape = false;
};

inline constexpr Parameter kData{};
inline constexpr Parameter kOptionalData{.optional = true};
inline constexpr Parameter kIndices{.type = Parameter::Type::kIndex};
inline constexpr Parameter kCondition{.type = Parameter::Type::kBool};
inline constexpr Parameter kSizes{.type = Parameter::Type::kIndex, .decides_shape = true};
inline constexpr Parameter kOptionalSizes{.type = Parameter::Type::kIndex, .optional = true, .decides_shape = true};

/// Elements that are already in memory, `offset` elements from the first of another tensor.
struct View {
    Geometry geometry;
    int64_t offset = 0;
};

/// What an operator means to the graph, whichever provider runs it. Every operator is pure.
struct Operator {
    std::string_view name;
    std::vector<Parameter> inputs;
    bool (*data_types)(ElementType) = is_computable;

    /// The type of the outputs. Without this function it is the data type.
    ElementType (*result_type)(const Attributes&) = nullptr;

    /// The one shape function, for symbolic and concrete shapes. It is called once the rank of every input is known,
    /// and throws if they provably do not fit. Kernels rely on its checks.
    void (*infer)(Inference&) = nullptr;

    /// Set for an operator that only picks and arranges the elements of its first input, and so needs no kernel. It
    /// may fail for a strided input, never for a dense one.
    std::optional<View> (*view)(const Inference&, const Geometry& input, size_t output) = nullptr;

    bool variadic = false;      ///< The last input may repeat.
    bool many_outputs = false;  ///< Otherwise there is exactly one.
    bool commutative = false;
    bool keeps_axes = false;        ///< Each output axis stands for the same input axis, so a layout carries over.
    bool reads_only_shape = false;  ///< The shape function gives the output's elements too.
    bool internal = false;          ///< Made by the engine, and never read from a file.

    [[nodiscard]] const Parameter& parameter(size_t index) const { return inputs[std::min(index, inputs.size() - 1)]; }
};

/// The definition with this name, or null.
const Operator* find_operator(std::string_view name);

}  // namespace sardonyx
