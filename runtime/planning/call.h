#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/work.h"

namespace sardonyx {

/// What errors and profiles say of one step or eager node. It is turned into text only when one of them needs it.
struct Call {
    struct Operand {
        ElementType type = ElementType::kUndefined;  ///< Undefined for an omitted input.
        Shape shape;
        std::string container;  ///< The type of anything but a tensor.

        static Operand of(const Value& value);
    };

    const Node* node = nullptr;
    const Edge* copied = nullptr;  ///< Instead of a node, for a copy that the plan added.
    std::string_view provider;
    std::vector<Operand> inputs;
    std::vector<Operand> outputs;
    Work work;
    size_t live_bytes = 0;  ///< The planned working memory that is in use meanwhile.

    [[nodiscard]] std::string_view op() const { return node != nullptr ? node->op().name : "Copy"; }
    [[nodiscard]] std::string origin() const { return node != nullptr ? node->origin : "'" + copied->name + "'"; }

    /// To go in front of an error's message.
    [[nodiscard]] std::string describe() const;
};

/// Each is written as `float[1, 3]`.
std::vector<std::string> describe_operands(const std::vector<Call::Operand>& operands);

}  // namespace sardonyx
