#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace sardonyx {

/// One application of an operator's shape function: the facts that go in, and those that come out.
class Inference {
public:
    /// Runs the shape function of `node` on `inputs`, where an omitted one is null. They must outlive this object.
    Inference(const Node& node, std::span<const Facts* const> inputs);

    [[nodiscard]] const Node& node() const { return node_; }

    template <typename T>
    [[nodiscard]] const T& parameters() const {
        return node_.parameters.as<T>();
    }

    [[nodiscard]] size_t input_count() const { return inputs_.size(); }
    [[nodiscard]] bool has(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }
    [[nodiscard]] const Facts& input(size_t index) const { return *inputs_[index]; }
    [[nodiscard]] const Dims& shape(size_t index) const;
    [[nodiscard]] size_t rank(size_t index) const { return shape(index).size(); }

    /// The elements of an input, if all are known.
    [[nodiscard]] std::optional<Integers> integers(size_t index) const;

    /// The same for code that runs only in a plan, which knows every input that decides a shape.
    [[nodiscard]] Integers planned_integers(size_t index) const;

    /// Does nothing for an optional output that the node leaves off.
    void set_shape(const Dims& shape, size_t output = 0);

    /// Records the elements of the first output, if it is an int64 tensor, or one of int32 or bool that holds them.
    void set_elements(const std::optional<Dims>& elements);

    [[nodiscard]] const std::vector<Facts>& outputs() const { return outputs_; }

    /// The shape of an output in a plan. Throws if a size overflowed.
    [[nodiscard]] const Dims& planned_dims(size_t output) const;

    /// The same as numbers, for a kernel.
    [[nodiscard]] Shape planned_shape(size_t output) const { return to_shape(planned_dims(output)).value(); }

private:
    const Node& node_;
    std::span<const Facts* const> inputs_;
    std::vector<Facts> outputs_;
};

/// What the graph knows of a node's inputs, with null for an omitted one.
std::vector<const Facts*> input_facts(const Node& node);

/// Checks the number and types of a node's inputs against its operator, and returns the types of its outputs.
std::vector<Facts> infer_types(const Node& node);

/// The type of a node's data inputs, or else that of its first output.
ElementType data_type_of(const Node& node);

/// Adds what the shape function can tell to the facts of a node's outputs. Shapes that do not fit are left for a run
/// to report, because the node may never be reached.
void refine_shapes(Graph& graph, Node& node);

/// Names a node and its inputs, to go in front of an error's message.
std::string describe_call(const Node& node, std::span<const Facts* const> inputs);

}  // namespace sardonyx
