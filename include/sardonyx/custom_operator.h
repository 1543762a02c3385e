#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "sardonyx/element_type.h"
#include "sardonyx/error.h"
#include "sardonyx/tensor.h"

// Operators that a C++ program defines for its sessions. `custom_op.h` is the same in C, for shared libraries.
// Only Sardonyx implements `CustomNode`, `CustomShapes` and `CustomCall`, so later releases may add methods to them.

namespace sardonyx {

/// One use of a custom operator in a model.
class CustomNode {
public:
    [[nodiscard]] virtual std::size_t input_count() const = 0;
    [[nodiscard]] virtual std::size_t output_count() const = 0;

    /// `kUndefined` for an input that the node omits, or leaves off the end.
    [[nodiscard]] virtual ElementType input_type(std::size_t index) const = 0;

    /// Any attribute as a tensor: a number or a string has rank 0, and a list rank 1. Integers are int64.
    [[nodiscard]] virtual std::optional<Tensor> attribute(std::string_view name) const = 0;

    /// An attribute with one `std::int64_t`, `float` or `std::string`. Throws if it has another type or length.
    template <typename T>
    [[nodiscard]] T attribute_or(std::string_view name, const T& fallback) const {
        const std::optional<Tensor> value = attribute(name);
        if (value && (value->type() != kElementTypeOf<T> || value->element_count() != 1)) {
            const std::string wanted(type_name(kElementTypeOf<T>));
            throw Error(ErrorCode::kInvalidArgument, "attribute '" + std::string(name) + "' must be one " + wanted);
        }
        return value ? value->values<T>().front() : fallback;
    }

protected:
    ~CustomNode() = default;
};

/// The shapes that go into a node, and those that come out.
///
/// While a model loads, a size that only a run will tell is negative, and so must be every size that follows from it.
/// Adding a constant to it, or multiplying or dividing it by one, keeps it so.
class CustomShapes {
public:
    /// Throws for an omitted input.
    [[nodiscard]] virtual std::span<const std::int64_t> input(std::size_t index) const = 0;

    /// Does nothing for an output that the node leaves off the end.
    virtual void set_output(std::size_t index, ShapeArgument shape) = 0;

protected:
    ~CustomShapes() = default;
};

/// A dense, row-major tensor in host memory, valid until the kernel returns. Strings are `std::string` objects.
template <typename Void>
struct CustomOperand {
    ElementType type = ElementType::kUndefined;  ///< Stays so for an operand that the node does not have.
    std::span<const std::int64_t> shape;
    std::size_t element_count = 0;
    Void* data = nullptr;

    /// The elements, after a check that `T` is their type.
    template <typename T>
    [[nodiscard]] auto values() const {
        if (type != kElementTypeOf<T>) {
            throw Error(ErrorCode::kInvalidArgument, "an operand of type " + std::string(type_name(type)) +
                                                         " is used as " + std::string(type_name(kElementTypeOf<T>)));
        }
        using Element = std::conditional_t<std::is_const_v<Void>, const T, T>;
        return std::span<Element>(static_cast<Element*>(data), element_count);
    }
};

using CustomInput = CustomOperand<const void>;
using CustomOutput = CustomOperand<void>;

/// One execution of a node.
class CustomCall {
public:
    [[nodiscard]] virtual CustomInput input(std::size_t index) const = 0;

    /// The kernel must write every element.
    [[nodiscard]] virtual CustomOutput output(std::size_t index) const = 0;

    /// For an operator that `allocates_outputs`, once for each output of the node.
    virtual CustomOutput allocate_output(std::size_t index, ShapeArgument shape) = 0;

    /// Calls `body` with ranges that cover [0, count), on the session's threads. `item_cost` is roughly the processor
    /// cycles that one item takes, and decides how many threads are worth using. The first exception is passed on.
    virtual void parallel_for(std::int64_t count, std::int64_t item_cost,
                              const std::function<void(std::int64_t begin, std::int64_t end)>& body) const = 0;

protected:
    ~CustomCall() = default;
};

/// Computes one node, and holds that node's state. Several runs may call it at once.
using CustomKernel = std::function<void(CustomCall&)>;

/// What `SessionOptions::add_custom_operator` takes. Several threads may call it at once. An exception that it or its
/// kernels throw fails the load or the run, with the node's name in front of its message.
class CustomOperator {
public:
    /// Later releases may add fields at the end, whose defaults change nothing.
    struct Declaration {
        std::string domain;
        std::string name;

        /// A node gets the newest operator of its name that is no newer than the version which the model imports.
        std::int64_t since_version = 1;

        /// Only the computation tells the outputs' sizes.
        bool allocates_outputs = false;

        /// Equal inputs may give different results, so nodes are neither merged nor computed at load.
        bool random = false;
    };

    virtual ~CustomOperator() = default;

    [[nodiscard]] virtual Declaration declaration() const = 0;

    /// Checks the node's inputs, and gives the type of every output that it may have.
    [[nodiscard]] virtual std::vector<ElementType> output_types(const CustomNode& node) const = 0;

    /// Is called at load if the inputs' ranks are known, and for each new set of shapes in a run. An operator that
    /// `allocates_outputs` is asked only at load, and may set nothing.
    virtual void infer_shapes(const CustomNode& node, CustomShapes& shapes) const = 0;

    /// Is called as the session loads. The node outlives the kernel.
    [[nodiscard]] virtual CustomKernel create_kernel(const CustomNode& node) const = 0;
};

}  // namespace sardonyx
