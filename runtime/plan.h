#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "allocators/offset_planner.h"
#include "providers/kernel.h"

namespace sardonyx {

/// A block of memory. Several tensors may be views of one, or take turns in it.
struct Buffer {
    enum class Kind : std::uint8_t { kConstant, kInput, kOutput, kTemporary };

    Kind kind;
    size_t index = 0;  ///< Among the plan's constants, inputs or outputs.
    size_t size = 0;
    size_t slab_offset = 0;
    Lifetime lifetime{};
};

/// Where a tensor's first element is.
struct Location {
    static constexpr size_t kNowhere = std::numeric_limits<size_t>::max();

    size_t buffer = kNowhere;
    int64_t byte_offset = 0;
};

struct Step {
    std::string description;
    std::function<void(const Operands&)> execute;
    std::vector<Location> inputs;
    std::vector<Location> outputs;
    Location scratch;

    // The temporary buffers whose lives begin and end here.
    std::vector<size_t> acquired;
    std::vector<size_t> released;
};

/// Everything about running a segment that its inputs' shapes decide. Views and arithmetic on shapes have left no step.
struct Plan {
    std::vector<Step> steps;
    std::vector<Buffer> buffers;
    std::vector<Tensor> constants;
    std::vector<Geometry> outputs;

    /// Room for all temporary buffers at their offsets: the memory pattern.
    size_t slab_size = 0;
};

}  // namespace sardonyx
