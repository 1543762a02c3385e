#pragma once

#include <unordered_map>

#include "providers/cpu/kernel_entry.h"
#include "providers/cpu/products/float32_product.h"
#include "providers/provider.h"

namespace sardonyx {

/// The built-in provider, which runs every operator.
class CpuProvider final : public Provider {
public:
    explicit CpuProvider(Float32Product product = Float32Product::kPacked,
                         Convolutions convolutions = Convolutions::kFastest);

    [[nodiscard]] ElementType working_type(const Node& node, ElementType type) const override;
    [[nodiscard]] bool wants_fused(std::string_view op, ElementType type) const override;
    [[nodiscard]] bool wants_weights(WeightFormat /*format*/) const override { return true; }
    [[nodiscard]] bool wants_program(std::string_view op, const ElementwiseProgram& program) const override;
    [[nodiscard]] bool wants_growing_caches() const override { return true; }
    [[nodiscard]] bool wants_packed_tokens() const override { return true; }
    [[nodiscard]] std::optional<Layout> fixed_layout(const Node& node, size_t rank) const override;
    [[nodiscard]] std::optional<std::string> refusal(const Node& /*node*/) const override { return std::nullopt; }
    [[nodiscard]] Kernel bind(const Node& node, WeightPacker* packer) const override;

private:
    std::unordered_map<std::string_view, cpu::KernelEntry> entries_;
    Float32Product product_;
};

}  // namespace sardonyx
