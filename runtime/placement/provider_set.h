#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/memory/spare_blocks.h"
#include "providers/provider.h"
#include "runtime/placement/device_context.h"
#include "runtime/session/config_entries.h"
#include "runtime/session/settings.h"

namespace sardonyx {

struct ActiveProvider {
    std::string name;
    std::unique_ptr<Provider> provider;
    std::unique_ptr<DeviceContext> device;  ///< Null for host memory.
    std::shared_ptr<WeightMemory> weights;
};

/// A session's providers in order, with their memory, and the copies between their devices.
class ProviderSet {
public:
    /// Starts each provider, or throws.
    ProviderSet(const Settings& settings, const ConfigEntries& config, const SharedResources& shared,
                const Logger& logger);

    [[nodiscard]] const std::vector<ActiveProvider>& all() const { return providers_; }
    [[nodiscard]] const ActiveProvider& cpu() const { return providers_.back(); }
    [[nodiscard]] size_t index_for(const Node& node) const { return node.provider.value_or(providers_.size() - 1); }

    /// The working memory of every provider on the host.
    [[nodiscard]] Allocator& host_allocator() const { return *host_allocator_; }
    [[nodiscard]] size_t host_memory_limit() const { return host_memory_limit_; }

    /// Where the outputs of runs go when they die. Null unless the session has an arena of its own with no limit.
    [[nodiscard]] SpareBlocks* spare_outputs() const { return spare_outputs_.get(); }

    void release_memory() const;

    /// Throws unless it is the host or a provider's.
    void require_device(Device device) const;

    /// Throws unless it is a provider's.
    [[nodiscard]] DeviceContext& context_of(Device device) const;

    [[nodiscard]] Tensor copied_to(const Tensor& tensor, Device device) const;

    /// They have one type and shape, and may lie anywhere.
    void copy(const Tensor& source, Tensor& destination) const;

private:
    std::vector<ActiveProvider> providers_;
    std::shared_ptr<Allocator> host_allocator_;
    size_t host_memory_limit_ = 0;
    std::shared_ptr<SpareBlocks> spare_outputs_;
};

}  // namespace sardonyx
