// Copying a tensor to or from a device when there is no session to do it.

#include "runtime/session/tensor_transfer.h"

#include <map>

#include "core/fail.h"
#include "core/threading/fork_safe_mutex.h"
#include "runtime/placement/provider_set.h"
#include "runtime/session/session_state.h"

namespace sardonyx {
namespace {

/// Providers that serve the host and one device. They last as long as the process, because making a stream and its
/// pinned memory takes far longer than most copies, and freeing that memory waits for the whole device.
const ProviderSet& providers_for(Device device) {
    static ForkSafeMutex& mutex = *new ForkSafeMutex();
    static auto& started = *new std::map<int, std::unique_ptr<const ProviderSet>>();
    const int key = device.kind == Device::Kind::kCpu ? -1 : device.index;
    require(device.kind == Device::Kind::kCpu || key >= 0, "there is no device {}", to_string(device));
    if (const std::scoped_lock lock(mutex); started.contains(key)) {
        return *started.at(key);
    }
    Settings settings;
    if (device.kind == Device::Kind::kCuda) {
        settings.providers.push_back({"cuda", {{"device_id", std::to_string(device.index)}, {"arena", "0"}}});
    }
    auto providers = std::make_unique<const ProviderSet>(settings, ConfigEntries(), SharedResources(), Logger());
    const std::scoped_lock lock(mutex);
    return *started.try_emplace(key, std::move(providers)).first->second;
}

bool are_two_devices(Device first, Device second) {
    return first.kind != Device::Kind::kCpu && second.kind != Device::Kind::kCpu && first != second;
}

void wait_for_devices(const ProviderSet& providers) {
    for (const ActiveProvider& active : providers.all()) {
        if (active.device != nullptr) {
            active.device->accelerator().synchronize();
        }
    }
}

}  // namespace

Tensor Tensor::copy_to(Device device) const {
    if (are_two_devices(this->device(), device)) {
        return copy_to(Device()).copy_to(device);
    }
    const Device far_end = is_on_host(*this) ? device : this->device();
    return far_end.kind == Device::Kind::kCpu ? clone() : providers_for(far_end).copied_to(*this, device);
}

void transfer::copy(const Tensor& source, Tensor destination) {
    const Tensor near = are_two_devices(source.device(), destination.device()) ? source.copy_to(Device()) : source;
    providers_for(is_on_host(near) ? destination.device() : near.device()).copy(near, destination);
}

void transfer::wait_for(Device device) {
    if (device.kind != Device::Kind::kCpu) {
        wait_for_devices(providers_for(device));
    }
}

void transfer::wait_for(const Session& session) {
    wait_for_devices(providers_of(session));
}

}  // namespace sardonyx
