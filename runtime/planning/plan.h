#pragma once

#include <functional>
#include <limits>
#include <list>
#include <vector>

#include "allocators/offset_planner.h"
#include "core/memory/recent_cache.h"
#include "providers/accelerator.h"
#include "runtime/planning/call.h"

namespace sardonyx {

/// A block of memory. Several tensors may be views of one, or take turns in it.
struct Buffer {
    enum class Kind : std::uint8_t { kConstant, kInput, kOutput, kTemporary };

    Kind kind;
    size_t index = 0;  ///< Among the plan's constants, inputs or outputs.
    size_t size = 0;
    size_t slab_offset = 0;
    size_t room = 0;  ///< The bytes that are kept for it there, which a revised plan may grow into.
    Lifetime lifetime{};
    int mentions = 0;                      ///< How often steps have it as an input, an output or scratch.
    std::optional<size_t> extended_input;  ///< An input of the plan whose memory it may be, if a caller wants that.
};

/// Where a tensor's first element is.
struct Location {
    static constexpr size_t kNowhere = std::numeric_limits<size_t>::max();

    size_t buffer = kNowhere;
    int64_t byte_offset = 0;
};

struct Step {
    Call call;
    std::function<void(const Operands&)> execute;
    std::vector<Location> inputs;
    std::vector<Location> outputs;
    Location scratch;

    /// Calls `visit` with each buffer that it mentions, and whether it writes to it.
    void for_each_buffer(FunctionRef<void(size_t buffer, bool writes)> visit) const {
        for (const Location& input : inputs) {
            if (input.buffer != Location::kNowhere) {
                visit(input.buffer, false);
            }
        }
        for (const Location& output : outputs) {
            visit(output.buffer, true);
        }
        if (scratch.buffer != Location::kNowhere) {
            visit(scratch.buffer, true);
        }
    }
};

/// A chain of steps that one thread runs in order.
struct Task {
    std::vector<size_t> steps;
    std::vector<size_t> successors;  ///< In rising order.
    int predecessor_count = 0;
};

/// The steps from `begin` up to `end`, which run concurrently as far as their dependencies allow. All steps before them
/// have finished by then, and all later ones wait.
struct Region {
    size_t begin;
    size_t end;
    std::vector<Task>
        tasks;  ///< The one with the longest path to the end comes first, so each precedes its successors.
    int runners;
};

struct PlannedOutput {
    Geometry geometry;
    std::optional<Tensor> constant;  ///< In host memory, if shapes alone decide it.
    std::optional<size_t> extended_input;
};

/// A plan's work as one stream recorded it for one slab.
struct Replay {
    using Key = std::pair<const Stream*, const std::byte*>;

    bool was_attempted = false;
    std::unique_ptr<Recording> recording;
};

/// Everything about running a segment that its inputs' shapes decide. Views and arithmetic on shapes have left no step.
struct Plan {
    std::list<Kernel> fallback_kernels;
    std::vector<Step> steps;
    std::vector<Region> regions;  ///< In order. Steps outside them run one after another.
    std::vector<Buffer> buffers;
    std::vector<Tensor> constants;
    std::vector<PlannedOutput> outputs;
    size_t most_operands = 0;  ///< The inputs or the outputs of one step.

    /// Room for all temporary buffers at their offsets: the memory pattern. On a device the inputs and outputs lie
    /// there too, so that every address that a recording holds follows from the slab's.
    size_t slab_size = 0;

    std::unique_ptr<RecentCache<Replay::Key, Replay>> replays;  ///< Only on a device.
};

/// The shapes of a segment's inputs, and the elements of those that decide shapes.
using PlanKey = std::vector<std::byte>;
using PlanCache = RecentCache<PlanKey, const Plan>;

}  // namespace sardonyx
