#include "providers/cuda/cuda_provider.h"

#include <fmt/core.h>

#include "kernels/cuda/elementwise.h"

namespace sardonyx::cuda {

CudaProvider::CudaProvider(const DeviceSettings& settings) : device_(std::make_shared<CudaDevice>(settings)) {
    for (const auto family :
         {decoding_bindings, elementwise_bindings, movement_bindings, product_bindings, reduction_bindings}) {
        for (const Binding& binding : family()) {
            bindings_.emplace(binding.op, binding);
        }
    }
}

bool CudaProvider::wants_fused(std::string_view op, ElementType type) const {
    return is_device_float(type) && bindings_.contains(op);
}

bool CudaProvider::wants_program(std::string_view /*op*/, const ElementwiseProgram& program) const {
    return can_apply(program);
}

std::optional<Layout> CudaProvider::fixed_layout(const Node& node, size_t rank) const {
    const Access output = bindings_.contains(node.op().name) ? bind(node, nullptr).output : kRowMajor;
    if (output.kind == Access::Kind::kDense) {
        return rank < 2 ? Layout() : Layout::with_innermost(normalize_axis(output.innermost_axis, rank), rank);
    }
    return std::nullopt;
}

std::optional<std::string> CudaProvider::refusal(const Node& node) const {
    const auto found = bindings_.find(node.op().name);
    if (found == bindings_.end()) {
        return fmt::format("it has no kernel for {}", node.op().name);
    }
    const Binding& binding = found->second;
    for (const ElementType type : {data_type_of(node), node.output()->facts.type}) {
        if (!binding.takes(type)) {
            return fmt::format("it has no kernel for {} of {}", node.op().name, type_name(type));
        }
    }
    if (const char* form = binding.unsupported_form != nullptr ? binding.unsupported_form(node) : nullptr) {
        return fmt::format("it has no kernel for {} {}", node.op().name, form);
    }
    return std::nullopt;
}

Kernel CudaProvider::bind(const Node& node, WeightPacker* packer) const {
    return bindings_.at(node.op().name).bind({node, *device_, packer});
}

}  // namespace sardonyx::cuda
