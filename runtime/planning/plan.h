#pragma once

#include <limits>
#include <list>
#include <vector>

#include "allocators/offset_planner.h"
#include "core/memory/recent_cache.h"
#include "graph/expression.h"
#include "runtime/placement/instruction.h"
#include "runtime/planning/slab_layout.h"

namespace sardonyx {

class MemoryPattern;

inline constexpr size_t kNowhere = std::numeric_limits<size_t>::max();

/// A block of memory. Several tensors may be views of one, or take turns in it.
struct Buffer {
    enum class Kind : std::uint8_t { kConstant, kInput, kOutput, kTemporary };

    Kind kind;
    size_t index = 0;  ///< Among the plan's constants, inputs or outputs.
    Dim size = 0;      ///< Scratch memory has none here, because only a routine can tell it.
    Lifetime lifetime{};
    int mentions = 0;                      ///< How often steps have it as an input, an output or scratch.
    std::optional<size_t> extended_input;  ///< An input of the plan whose memory it may be, if a caller wants that.
};

/// A tensor that is known before the steps run: a weight, or the result of arithmetic on shapes.
struct Constant {
    Tensor tensor;                   ///< For the sizes that the plan was made from.
    std::vector<Dim> elements;       ///< Only if other sizes change them.
    std::optional<Tensor> resident;  ///< Its copy on the plan's device, if steps read it and it never changes.
};

struct Operand {
    ElementType type = ElementType::kUndefined;  ///< Undefined for an omitted input.
    size_t rank = 0;
    size_t first_dim = 0;  ///< In the plan's `dims`, which has the shape there and then the strides.
    size_t buffer = kNowhere;
    Dim byte_offset = 0;
    size_t constant = kNowhere;  ///< Its elements, if the plan has computed them.
};

struct Step {
    const Instruction* instruction = nullptr;
    const Kernel* kernel = nullptr;  ///< The instruction's own, or the one of `cpu` if that declined.
    const Edge* copied = nullptr;    ///< Instead of those two, for a copy that the plan added.
    size_t scratch = kNowhere;
    SymbolSet symbols = 0;  ///< It is prepared again when one of these changes.
    bool has_moving_operand = false;

    /// The first step whose operands have the same types, shapes and strides. All layers of a model read them there,
    /// which spares a decoder a thousand cache misses for each token.
    size_t twin = kNowhere;

    // What its first routine allowed, and the plan relies on.
    std::optional<size_t> overwritten_input;
    std::optional<size_t> extended_input;

    std::string_view provider;
    std::vector<Operand> inputs;
    std::vector<Operand> outputs;

    /// Calls `visit` with each buffer that it mentions, and whether it writes to it.
    void for_each_buffer(FunctionRef<void(size_t buffer, bool writes)> visit) const;
};

/// The steps and buffers that run a segment, with sizes as expressions. It serves all inputs that pass its guards.
/// Views and arithmetic on shapes have left no step.
struct Plan {
    struct Output {
        Operand operand;
        std::optional<size_t> extended_input;
    };

    DeviceContext* device = nullptr;  ///< Null on the host.
    ExpressionTable sizes;
    std::vector<Dim> dims;
    std::vector<Constant> constants;
    std::list<Kernel> fallback_kernels;

    std::vector<Operand> inputs;
    std::vector<Step> steps;
    std::vector<Buffer> buffers;
    std::vector<Output> outputs;

    // Those that depend on a symbol. New sizes look at no others.
    std::vector<size_t> varying_steps;
    std::vector<size_t> varying_buffers;

    /// By the number of bits in the total size of the buffers.
    mutable RecentCache<int, const MemoryPattern> patterns;

    mutable SlabLayouts layouts;  ///< Instead of those, on a device.

    [[nodiscard]] std::span<const Dim> shape_and_strides_of(const Operand& operand) const {
        return std::span(dims).subspan(operand.first_dim, 2 * operand.rank);
    }
    [[nodiscard]] std::span<const Dim> shape_of(const Operand& operand) const {
        return shape_and_strides_of(operand).first(operand.rank);
    }

    /// Gives each expression the value that it has for these inputs. False if the plan does not serve them.
    [[nodiscard]] bool solve(std::span<const Tensor> tensors, std::vector<int64_t>& values) const;

    /// Says which inputs it serves, as in `[s1, 3], [s2] if s1 == s2+1`.
    [[nodiscard]] std::string describe_inputs() const;
};

}  // namespace sardonyx
