#include "providers/cpu/cpu_provider.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "graph/inference.h"
#include "providers/cpu/bind_custom.h"
#include "providers/cpu/binding_list.h"

namespace sardonyx {

CpuProvider::CpuProvider(Float32Product product, Convolutions convolutions) : product_(product) {
    for (const auto family : cpu::kBindingFamilies) {
        for (const cpu::Binding& binding : family()) {
            bindings_.emplace(binding.op, binding);
        }
    }
    for (const cpu::Binding& binding : cpu::substitute_product_bindings(product, convolutions)) {
        bindings_.at(binding.op).bind = binding.bind;
    }
}

ElementType CpuProvider::working_type(const Node& node, ElementType type) const {
    const auto binding = bindings_.find(node.op().name);
    return binding != bindings_.end() && binding->second.working_type != nullptr ? binding->second.working_type(type)
                                                                                 : type;
}

bool CpuProvider::wants_fused(std::string_view op, ElementType type) const {
    const bool hides_matmul = op == "FusedMatMul" || op == "HalfWeightMatMul" || op.ends_with("Attention");
    const bool is_short_gelu = op == "Gelu" && is_float(type) && bit_width(type) == 16;
    return (type == ElementType::kFloat32 || is_short_gelu) && bindings_.contains(op) &&
           !(product_ == Float32Product::kEigen && hides_matmul);
}

bool CpuProvider::has_epilogue(std::string_view activation) const {
    // Only those with a vector form on every instruction set, so that all fuse a model alike.
    constexpr auto kOperators =
        std::to_array<std::string_view>({"Mul", "Clip", "Relu", "LeakyRelu", "Sigmoid", "Tanh", "HardSigmoid",
                                         "HardSwish", "Swish", "Gelu", "Sqrt", "Exp", "Erf"});
    return std::ranges::find(kOperators, activation) != kOperators.end();
}

std::optional<Layout> CpuProvider::fixed_layout(const Node& node, size_t rank) const {
    if (node.op().reads_only_shape || node.op().eager || node.op().custom) {
        return Layout();
    }
    const Access access = bind(node, nullptr).output;
    if (access.kind != Access::Kind::kDense) {
        return std::nullopt;
    }
    return rank > 1 ? Layout::with_innermost(normalize_axis(access.innermost_axis, rank), rank) : Layout();
}

Kernel CpuProvider::bind(const Node& node, WeightPacker* packer) const {
    if (node.op().custom) {
        return cpu::bind_custom(node);
    }
    const auto binding = bindings_.find(node.op().name);
    const ElementType type = data_type_of(node);
    if (binding == bindings_.end() || working_type(node, type) != type) {
        fail(ErrorCode::kNotImplemented, "the CPU provider has no kernel for {} of {}", node.op().name,
             type_name(type));
    }
    return binding->second.bind(node, packer);
}

}  // namespace sardonyx
