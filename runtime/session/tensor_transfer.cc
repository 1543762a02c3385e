// Copying a tensor to or from a device when there is no session to do it.

#include "runtime/placement/provider_set.h"

namespace sardonyx {

Tensor Tensor::copy_to(Device device) const {
    Settings settings;
    for (const Device& end : {this->device(), device}) {
        if (end.kind == Device::Kind::kCuda) {
            settings.providers.push_back({"cuda", {{"device_id", std::to_string(end.index)}, {"arena", "0"}}});
        }
    }
    return settings.providers.empty() ? clone() : ProviderSet(settings, {}, {}, {}).copied_to(*this, device);
}

}  // namespace sardonyx
