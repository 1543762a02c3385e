#pragma once

#include <unordered_map>

#include "providers/cuda/kernel_entry.h"
#include "providers/provider.h"

namespace sardonyx::cuda {

class CudaProvider final : public Provider {
public:
    explicit CudaProvider(const DeviceSettings& settings);

    [[nodiscard]] ElementType working_type(const Node& /*node*/, ElementType type) const override { return type; }
    [[nodiscard]] bool wants_fused(std::string_view op, ElementType type) const override;
    [[nodiscard]] bool wants_weights(WeightFormat format) const override;
    [[nodiscard]] bool wants_program(std::string_view op, const ElementwiseProgram& program) const override;
    [[nodiscard]] bool wants_growing_caches() const override { return true; }
    [[nodiscard]] bool wants_merged_products() const override { return true; }
    [[nodiscard]] std::optional<Layout> fixed_layout(const Node& node, size_t rank) const override;
    [[nodiscard]] std::optional<std::string> refusal(const Node& node) const override;
    [[nodiscard]] Kernel bind(const Node& node, WeightPacker* packer) const override;
    [[nodiscard]] std::shared_ptr<Accelerator> accelerator() const override { return device_; }

private:
    [[nodiscard]] const KernelEntry& entry_for(const Node& node) const;

    std::shared_ptr<CudaDevice> device_;
    std::unordered_map<std::string_view, KernelEntry> entries_;
};

}  // namespace sardonyx::cuda
