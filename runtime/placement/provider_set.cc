#include "runtime/placement/provider_set.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "providers/cpu/cpu_provider.h"
#include "runtime/placement/provider_loader.h"
#include "runtime/session/weight_memories.h"

namespace sardonyx {
namespace {

OptionReader reader_for(std::string_view provider, const ProviderOptions& options) {
    OptionReader reader(fmt::format("{} option", provider), options);
    reader.ignore({"arena_extend_strategy"});
    return reader;
}

MemorySettings read_memory_settings(OptionReader& options) {
    return {.arena = options.flag("arena", true), .limit = options.number("memory_limit", 0)};
}

/// `gpu_mem_limit` is ONNX Runtime's name for the limit.
MemorySettings read_device_memory_settings(OptionReader& options) {
    MemorySettings memory = read_memory_settings(options);
    const size_t limit = options.number("gpu_mem_limit", memory.limit);
    require(memory.limit == 0 || memory.limit == limit, "options 'memory_limit' and 'gpu_mem_limit' disagree");
    memory.limit = limit;
    return memory;
}

ActiveProvider start(const ProviderRequest& request, const std::shared_ptr<WeightMemory>& host_weights,
                     const Logger& logger) {
    OptionReader options = reader_for(request.name, request.options);
    ActiveProvider active{.name = request.name, .weights = host_weights};
    active.provider = request.create ? request.create(options, logger) : load_provider(request.name, options, logger);
    if (const std::shared_ptr<Accelerator> accelerator = active.provider->accelerator()) {
        active.device = std::make_unique<DeviceContext>(accelerator, read_device_memory_settings(options));
        active.weights = std::make_shared<DeviceWeights>(*active.device);
    }
    options.warn_of_unknown_keys(logger);
    return active;
}

}  // namespace

ProviderSet::ProviderSet(const Settings& settings, const ConfigEntries& config, const SharedResources& shared,
                         const Logger& logger) {
    const std::shared_ptr<WeightMemory> host_weights = std::make_shared<HostWeights>(shared.weights);
    for (const ProviderRequest& request : settings.providers) {
        providers_.push_back(start(request, host_weights, logger));
    }
    const bool is_reference = settings.optimizer.level == OptimizationLevel::kDisabled;
    auto cpu = std::make_unique<CpuProvider>(config.float32_product,
                                             is_reference ? Convolutions::kDirect : Convolutions::kFastest);
    providers_.push_back({std::string(kCpuProvider), std::move(cpu), nullptr, host_weights});

    OptionReader options = reader_for(kCpuProvider, settings.cpu_options);
    const MemorySettings memory = read_memory_settings(options);
    options.warn_of_unknown_keys(logger);
    const bool is_unbounded = memory.arena && memory.limit == 0;
    host_allocator_ = is_unbounded && shared.arena != nullptr ? shared.arena : make_working_memory(memory);
    host_memory_limit_ = memory.limit;
    if (is_unbounded && shared.arena == nullptr) {
        spare_outputs_ = std::make_shared<SpareBlocks>();
    }
}

void ProviderSet::release_memory() const {
    host_allocator_->release_unused();
    if (spare_outputs_ != nullptr) {
        spare_outputs_->release();
    }
    for (const ActiveProvider& active : providers_) {
        if (active.device != nullptr) {
            active.device->release_idle_slabs();
            active.device->allocator().release_unused();
        }
    }
}

DeviceContext& ProviderSet::context_of(Device device) const {
    for (const ActiveProvider& active : providers_) {
        if (active.device != nullptr && active.device->device() == device) {
            return *active.device;
        }
    }
    fail(ErrorCode::kInvalidArgument, "the session has no provider on the device {}", to_string(device));
}

void ProviderSet::require_device(Device device) const {
    if (device.kind != Device::Kind::kCpu) {
        static_cast<void>(context_of(device));
    }
}

Tensor ProviderSet::copied_to(const Tensor& tensor, Device device) const {
    Tensor result = device.kind == Device::Kind::kCpu
                        ? Tensor::uninitialized(tensor.type(), tensor.shape())
                        : context_of(device).make_tensor(tensor.type(), Shape(tensor.shape()));
    copy(tensor, result);
    return result;
}

void ProviderSet::copy(const Tensor& source, Tensor& destination) const {
    if (source.byte_size() == 0) {
        return;
    }
    if (is_on_host(destination) != is_on_host(source)) {
        context_of(is_on_host(source) ? destination.device() : source.device()).copy(source, destination);
    } else if (source.device() != destination.device()) {
        copy(copied_to(source, Device()), destination);
    } else if (!is_on_host(source)) {
        context_of(source.device()).copy(source, destination);
    } else if (source.type() == ElementType::kString) {
        std::ranges::copy(source.values<std::string>(), destination.mutable_values<std::string>().begin());
    } else {
        std::memmove(destination.mutable_data(), source.data(), source.byte_size());
    }
}

}  // namespace sardonyx
