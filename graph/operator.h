#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor/element_traits.h"
#include "core/tensor/geometry.h"
#include "graph/facts.h"
#include "graph/parameters.h"
#include "graph/view.h"

namespace sardonyx {

class Inference;
class Node;

/// What an operator asks of one input.
struct InputRule {
    enum class Type : std::uint8_t {
        kData,         ///< All such inputs of a node have one type, which the operator's `data_types` admits.
        kDataOrCodes,  ///< Data too, unless the node is quantised or holds it in fewer bits. `output_types` checks it.
        kIndex,
        kBool,
        kNumber,  ///< Any float or integer, whatever the other inputs are.
        kTensor,  ///< Any tensor. `output_types` or the kernel checks it.
        kValue,   ///< Any value, for an eager operator.
    };

    Type type = Type::kData;
    bool optional = false;

    /// Whether the shape function reads this input's elements, so that a plan has to know them.
    bool decides_shape = false;
};

inline constexpr InputRule kData{};
inline constexpr InputRule kOptionalData{.optional = true};
inline constexpr InputRule kDataOrCodes{.type = InputRule::Type::kDataOrCodes};
inline constexpr InputRule kIndices{.type = InputRule::Type::kIndex};
inline constexpr InputRule kCondition{.type = InputRule::Type::kBool};
inline constexpr InputRule kSizes{.type = InputRule::Type::kIndex, .decides_shape = true};
inline constexpr InputRule kOptionalSizes{.type = InputRule::Type::kIndex, .optional = true, .decides_shape = true};

inline constexpr InputRule kAnyTensor{.type = InputRule::Type::kTensor};
inline constexpr InputRule kAnyValue{.type = InputRule::Type::kValue};

constexpr InputRule optional(InputRule rule) {
    rule.optional = true;
    return rule;
}

constexpr InputRule deciding_shape(InputRule rule) {
    rule.decides_shape = true;
    return rule;
}

inline constexpr size_t kAnyNumber = static_cast<size_t>(-1);

/// What an operator means to the graph, whichever provider runs it.
struct Operator {
    std::string_view name;
    std::vector<InputRule> inputs;
    bool (*data_types)(ElementType) = is_computable;

    /// The parameters of a node that is given none.
    Parameters defaults;

    /// The type of the outputs. Without this function it is the data type.
    ElementType (*result_type)(const Node&) = nullptr;

    /// For outputs that differ in type or are not tensors, or inputs that need more checks. It describes every output
    /// that the node could have. An eager operator may include what it knows of their shapes.
    std::vector<Facts> (*output_types)(const Node&) = nullptr;

    /// The one shape function, for symbolic and concrete shapes. It is called once the rank of every input is known,
    /// and throws if they provably do not fit. Kernels rely on its checks. For an eager operator it is
    /// optional and runs only at load.
    void (*infer)(Inference&) = nullptr;

    /// Set for an operator that only picks and arranges the elements of its first input, and so needs no kernel. It
    /// may fail for a strided input, never for a dense one.
    std::optional<View> (*view)(const Inference&, const View& input, size_t output) = nullptr;

    /// For an operator that has a kernel, but for some sizes only reshapes its first input. A plan then makes a view.
    bool (*only_reshapes)(const Inference&) = nullptr;

    /// The arithmetic of a call whose shapes are known, for an operator that does much for each element.
    double (*operations)(const Inference&) = nullptr;

    /// What a node does beyond the standard operator, as it follows the name: `[int8]+Bias+Relu`. Empty if nothing.
    std::string (*variant)(const Node&) = nullptr;

    size_t max_outputs = 1;  ///< A node may leave off the last ones.
    bool variadic = false;   ///< The last input may repeat.

    /// It runs outside plans, on whole values that it allocates itself. That is for strings, sequences, subgraphs and
    /// outputs whose size only the computation tells.
    bool eager = false;

    bool random = false;  ///< Its result may differ from one run to the next.
    bool commutative = false;
    bool keeps_axes = false;        ///< Each output axis stands for the same input axis, so a layout carries over.
    bool elementwise = false;       ///< Each element comes from those at its place in the inputs, which broadcast.
    bool reads_only_shape = false;  ///< The shape function gives the output's elements too.
    bool internal = false;          ///< Made by the engine, and never read from a file.
    bool custom = false;            ///< Defined by the user, for one session.

    /// Whether it may be computed before a run, once its inputs are known.
    [[nodiscard]] bool can_run_early() const { return !eager && !random; }

    [[nodiscard]] const InputRule& input_rule(size_t index) const { return inputs[std::min(index, inputs.size() - 1)]; }
};

/// The definition with this name, or null.
const Operator* find_operator(std::string_view name);

}  // namespace sardonyx
