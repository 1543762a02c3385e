#include "providers/cuda/command_list.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

namespace sardonyx::cuda {
namespace {

template <typename Plain>
bool have_same_bytes(const Plain& left, const Plain& right) {
    static_assert(std::has_unique_object_representations_v<Plain>);
    return std::memcmp(&left, &right, sizeof(Plain)) == 0;
}

}  // namespace

void CommandList::launch(const Launch& launch) {
    add({launch.function, launch.grid, launch.addresses}, launch.kernel);
}

void CommandList::call(std::span<const std::uint64_t> identity, FunctionRef<void(CUstream_st*)> /*enqueue*/) {
    add({}, std::as_bytes(identity));
}

void CommandList::add(Command command, std::span<const std::byte> bytes) {
    command.first_byte = bytes_.size();
    command.size = bytes.size();
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
    commands_.push_back(command);
}

void CommandList::clear() {
    commands_.clear();
    bytes_.clear();
}

Launch CommandList::launch_at(size_t index) const {
    const Command& command = commands_[index];
    return {command.function, command.grid, bytes_of(command), command.addresses};
}

bool CommandList::has_same_outline(const CommandList& other) const {
    return std::ranges::equal(commands_, other.commands_, {}, &Command::function, &Command::function);
}

bool CommandList::differs_at(size_t index, const CommandList& other) const {
    const Command& own = commands_[index];
    const Command& theirs = other.commands_[index];
    return own.size != theirs.size || !have_same_bytes(own.grid, theirs.grid) ||
           !have_same_bytes(own.addresses, theirs.addresses) ||
           std::memcmp(bytes_of(own).data(), other.bytes_of(theirs).data(), own.size) != 0;
}

}  // namespace sardonyx::cuda
