#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {

struct Plan;

/// Where a plan's buffers lie on a device. It serves all sizes that fit its rooms, so that addresses, and the work that
/// was recorded with them, stay the same from one length to the next.
struct SlabLayout {
    // For each of the plan's buffers.
    std::vector<size_t> rooms;
    std::vector<size_t> offsets;

    size_t size = 0;  ///< Of the temporary buffers together.
};

/// The layouts of one plan. Any thread may use it.
class SlabLayouts {
public:
    /// Without `keeps_room`, no buffer gets more than its size.
    std::shared_ptr<const SlabLayout> for_sizes(const Plan& plan, std::span<const size_t> sizes, bool keeps_room);

private:
    ForkSafeMutex mutex_;
    std::vector<std::shared_ptr<const SlabLayout>> layouts_;  // The newest first.
};

}  // namespace sardonyx
