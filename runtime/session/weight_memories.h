#pragma once

#include <vector>

#include "allocators/weight_store.h"
#include "providers/weight_packer.h"
#include "runtime/placement/device_context.h"

namespace sardonyx {

/// Shares equal weights with the other sessions of an environment.
class HostWeights final : public WeightMemory {
public:
    explicit HostWeights(std::shared_ptr<WeightIndex> index) : store_(std::move(index)) {}

    const void* keep(size_t size, FunctionRef<void(void*)> fill) override { return store_.add(size, fill); }
    Tensor keep(const Tensor& constant) override;

private:
    WeightStore store_;
};

/// Its memory is outside the arena and its limit.
class DeviceWeights final : public WeightMemory {
public:
    explicit DeviceWeights(DeviceContext& device) : device_(device) {}

    const void* keep(size_t size, FunctionRef<void(void*)> fill) override;
    Tensor keep(const Tensor& constant) override;

private:
    DeviceContext& device_;
    std::vector<Allocation> blocks_;
};

}  // namespace sardonyx
