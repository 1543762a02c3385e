#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "runtime/planning/call.h"
#include "runtime/planning/memory_pattern.h"

namespace sardonyx {

/// A plan with numbers for its sizes, and a routine for each step. Runs may share one while nothing resizes it.
///
/// A large model's weights push all of this out of the caches between runs, so what a run reads lies in flat lists.
class SizedPlan {
public:
    struct Block {
        Buffer::Kind kind;
        size_t index;
        const void* constant;  ///< Null for one of the `computed_constants`.
    };

    struct Location {
        size_t buffer;
        int64_t byte_offset;
    };

    struct Stage {
        std::function<void(const Operands&)> execute;
        size_t first_location;  ///< The inputs are there, then the outputs, and then the scratch memory.
        std::uint32_t input_count;
        std::uint32_t output_count;
    };

    struct Output {
        ElementType type;
        Shape shape;
        std::optional<Tensor> constant;  ///< In host memory, if shapes alone decide it.
        std::optional<size_t> extended_input;
    };

    /// It can run once it has been resized and placed.
    explicit SizedPlan(std::shared_ptr<const Plan> plan);

    /// Takes values from `Plan::solve`, and prepares the steps that they change, unless `prepared` has all routines.
    /// False if a kernel then needs another plan. After that or an error, it is of no more use.
    [[nodiscard]] bool resize(std::span<const int64_t> values, int threads, std::span<Routine> prepared = {});

    /// Schedules the steps and gives the buffers their offsets. Sizes that will not come again borrow the pattern of
    /// similar ones.
    void place(ExecutionMode mode, const ThreadPool& pool, bool is_passing);

    [[nodiscard]] const std::shared_ptr<const Plan>& plan() const { return plan_; }

    // One for each of the plan's steps, outputs or buffers.
    [[nodiscard]] std::span<const Stage> stages() const { return stages_; }
    [[nodiscard]] std::span<const Output> outputs() const { return outputs_; }
    [[nodiscard]] std::span<const Block> blocks() const { return blocks_; }
    [[nodiscard]] std::span<const size_t> sizes() const { return sizes_; }
    [[nodiscard]] std::span<const size_t> slab_offsets() const { return slab_offsets_; }

    [[nodiscard]] std::span<const Location> locations() const { return locations_; }
    [[nodiscard]] std::span<const Region> regions() const {
        return pattern_ != nullptr ? std::span(pattern_->regions()) : std::span<const Region>();
    }
    [[nodiscard]] size_t slab_size() const { return slab_size_; }

    /// On a device, this has the offsets of the temporary buffers.
    [[nodiscard]] const std::shared_ptr<const SlabLayout>& layout() const { return layout_; }

    /// On a device, the constants that depend on the sizes, as bytes on the host. `slab_offsets` tells where each is.
    [[nodiscard]] const std::optional<Tensor>& computed_constants() const { return computed_constants_; }

    /// Changes with each resizing, and no other sized plan in the process has the same.
    [[nodiscard]] std::uint64_t version() const { return version_; }

    /// For errors and profiles.
    [[nodiscard]] Call call(size_t step) const;

private:
    void set_size(size_t buffer, size_t size);
    void resize_buffer(size_t index);
    bool resize_step(size_t index, int threads, Routine* prepared);
    void place_on_device();
    size_t live_bytes(size_t step) const;

    std::shared_ptr<const Plan> plan_;
    std::vector<int64_t> values_;
    bool is_new_ = true;
    bool is_placed_ = false;

    std::vector<Stage> stages_;
    std::vector<Location> locations_;
    std::vector<Output> outputs_;
    std::vector<Block> blocks_;
    std::vector<size_t> sizes_;
    std::vector<size_t> slab_offsets_;
    std::vector<Tensor> constants_;
    std::vector<Geometry> geometries_;

    std::shared_ptr<const MemoryPattern> pattern_;
    size_t total_size_ = 0;  // Of the buffers in the slab.
    int magnitude_ = 0;      // Of the total that the pattern is for.
    size_t slab_size_ = 0;
    std::uint64_t version_ = 0;

    std::shared_ptr<const SlabLayout> layout_;
    std::optional<Tensor> computed_constants_;

    mutable ForkSafeMutex mutex_;
    mutable std::vector<size_t> live_bytes_;
};

}  // namespace sardonyx
