#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "graph/inference.h"

// A node goes through three stages. It is bound to a `Kernel` once for a session, which prepares a `Routine` once for
// a set of sizes, which executes in every run. A decoder has new sizes for each token, so `prepare` should be quick.

namespace sardonyx {

class Stream;

/// How a kernel needs an operand to lie in memory. The plan copies an input that does not.
struct Access {
    enum class Kind : std::uint8_t {
        kAnyStrides,      ///< An output is then dense in the layout that its edge is tagged with.
        kContiguousRows,  ///< The last axis has no gaps.
        kDense,           ///< Row-major, except that `innermost_axis` comes last.
        kUnread,          ///< A constant that the kernel has packed, or whose value it has taken.
    };

    Kind kind = Kind::kAnyStrides;
    int64_t innermost_axis = -1;

    /// Of an input's first element, in bytes. 0 is that of its type, and 1 admits weights that lie in a mapped file.
    /// Only a device's kernel may ask for more, up to `kAlignment`, which outputs and scratch memory there always have.
    int64_t alignment = 0;

    /// A dense layout that satisfies it.
    [[nodiscard]] Layout layout(size_t rank) const {
        const bool has_choice = kind == Kind::kDense && rank > 1;
        return has_choice ? Layout::with_innermost(normalize_axis(innermost_axis, rank), rank) : Layout();
    }
};

inline constexpr Access kAnyStrides{};
inline constexpr Access kContiguousRows{Access::Kind::kContiguousRows};
inline constexpr Access kRowMajor{Access::Kind::kDense};
inline constexpr Access kChannelsLast{Access::Kind::kDense, 1};
inline constexpr Access kUnread{Access::Kind::kUnread};

/// What `prepare` is told. The operator's shape function has accepted it, and not all outputs are empty.
struct Signature {
    const Node& node;
    std::span<const Geometry> inputs;
    const Geometry& output;  ///< The first.
    std::span<const Geometry> outputs;
    int threads;

    /// Runs the shape function on these sizes, which gives the elements of the inputs that decide shapes. That takes
    /// longer than most kernels need to prepare.
    FunctionRef<const Inference&()> call;

    [[nodiscard]] bool has(size_t input) const { return node.input(input) != nullptr; }
};

/// The addresses of the first elements, for one execution. An omitted or unread input is null.
struct Operands {
    std::span<const void* const> inputs;
    void* output;  ///< The first.
    std::span<void* const> outputs;
    std::byte* scratch;
    ThreadPool& pool;
    Stream* stream = nullptr;  ///< On a device, where all the addresses then are, the queue for the work.

    // On a device, a kernel may round a size up within these, so that nearby sizes queue the same work.
    std::span<const std::byte> readable;  ///< Working memory, where what lies past an operand is garbage.
    std::span<std::byte> writable;        ///< Empty, or the first output with the unused room behind it.

    template <typename T = void>
    [[nodiscard]] const T* input(size_t index) const {
        return index < inputs.size() ? static_cast<const T*>(inputs[index]) : nullptr;
    }

    /// Null for an optional output that the node leaves off.
    template <typename T = void>
    [[nodiscard]] T* result(size_t index = 0) const {
        return index < outputs.size() ? static_cast<T*>(outputs[index]) : nullptr;
    }
};

struct Routine {
    /// It should not allocate, and may be called by several runs at once. On a device it only queues work, which may be
    /// recorded and replayed, so that must follow from the signature and the addresses alone.
    std::function<void(const Operands&)> execute;

    size_t scratch_size = 0;

    /// The first output may take the place of one of these inputs, if it lies the same way and nothing else needs it.
    std::vector<size_t> overwritable_inputs;

    /// An input that the first output only adds to. If a caller binds both to one tensor, the two addresses are equal.
    std::optional<size_t> extended_input;
};

struct Kernel {
    std::vector<Access> inputs;  ///< The last holds for any further ones.
    Access output;               ///< Of every output.
    std::function<Routine(const Signature&)> prepare;

    /// An eager operator has this instead of `prepare`. An omitted input is empty, or left off the end. Inputs are
    /// dense and row-major, and have the types that the operator admits; it must check their shapes itself.
    std::function<std::vector<Value>(std::span<const Value> inputs, ThreadPool&)> compute;

    /// Lets a provider on host memory decline a node once it sees the shapes. `cpu` then runs it, so it must be of a
    /// type that `cpu` computes without casts, and `unpack` gives back each `kUnread` input as the file had it.
    std::function<bool(const Inference&)> accepts;
    std::function<Tensor(size_t input)> unpack;

    [[nodiscard]] const Access& input(size_t index) const { return inputs[std::min(index, inputs.size() - 1)]; }
};

inline bool is_given(std::span<const Value> inputs, size_t index) {
    return index < inputs.size() && inputs[index].kind() != Value::Kind::kNone;
}

}  // namespace sardonyx
