#include "kernels/cuda/job.h"

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "core/rounding.h"

namespace sardonyx::cuda {
namespace {

constexpr size_t kWorkspaceAlignment = 256;

}  // namespace

size_t Job::reserve(size_t bytes) {
    const size_t offset = round_up(scratch_size, kAlignment);
    scratch_size = checked_add(offset, bytes);
    return offset;
}

size_t workspace_room(size_t workspace_size) {
    return workspace_size == 0 ? 0 : workspace_size + kWorkspaceAlignment;
}

void* workspace_in(std::byte* scratch) {
    const auto address = reinterpret_cast<std::uintptr_t>(scratch);
    return scratch + (round_up(address, kWorkspaceAlignment) - address);
}

}  // namespace sardonyx::cuda
