#pragma once

#include <span>
#include <vector>

#include "runtime/planning/schedule.h"

namespace sardonyx {

/// Which of a plan's steps run concurrently, and how its temporary buffers then share one slab.
///
/// The buffers are packed for one set of sizes. What is kept is which lies on which, so for other sizes they settle in
/// one pass, like a stack of boxes: each starts where the highest of those beneath it ends.
class MemoryPattern {
public:
    /// There is a size for each of the plan's buffers.
    MemoryPattern(const Plan& plan, std::span<const size_t> sizes, std::vector<Region> regions);

    /// In order. Steps outside them run one after another.
    [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }

    /// Writes the offsets of the buffers in the slab, and returns its size.
    size_t place(std::span<const size_t> sizes, std::span<size_t> offsets) const;

private:
    [[nodiscard]] std::vector<size_t> sizes_in_slab(std::span<const size_t> sizes) const;

    std::vector<Region> regions_;
    std::vector<size_t> buffers_;  // The lowest first.

    // For each of those in turn, the buffers beneath that it may not share memory with, and where that list ends.
    std::vector<std::uint32_t> beneath_;
    std::vector<size_t> list_ends_;

    // Instead of those, if the lists would be too long.
    std::vector<Lifetime> crowded_lifetimes_;
};

}  // namespace sardonyx
