#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

namespace sardonyx {

class Builder;
class CustomDefinition;
class CustomOperator;
class Edge;
struct SourceNode;

/// The operators that a user has added to one set of options. They go before built-in operators and functions.
/// A graph refers to their definitions, which live as long as a copy of this set or one of their kernels does.
class CustomOperators {
public:
    /// Throws if one of the same domain, name and version is there already.
    void add(std::shared_ptr<const CustomOperator> op);

    [[nodiscard]] bool has(std::string_view domain, std::string_view op, std::int64_t opset) const {
        return find(domain, op, opset) != nullptr;
    }

    /// Adds a node of the file whose operator this set `has`, and returns its outputs.
    std::vector<Edge*> add_node(const SourceNode& node, Builder& builder) const;

private:
    struct Definitions {
        std::shared_ptr<const CustomDefinition> on_numbers;
        std::shared_ptr<const CustomDefinition> on_strings;
    };

    [[nodiscard]] const Definitions* find(std::string_view domain, std::string_view op, std::int64_t opset) const;

    std::vector<Definitions> operators_;
};

}  // namespace sardonyx
