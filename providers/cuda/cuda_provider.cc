#include "providers/cuda/cuda_provider.h"

#include <fmt/core.h>

#include "graph/ops/math/elementwise.h"
#include "kernels/cuda/elementwise/elementwise.h"

namespace sardonyx::cuda {

CudaProvider::CudaProvider(const DeviceSettings& settings) : device_(std::make_shared<CudaDevice>(settings)) {
    for (const auto family :
         {convolution_entries, decoding_entries, elementwise_entries, matmul_entries, movement_entries,
          quantization_entries, random_entries, reduction_entries, resampling_entries, signal_entries}) {
        for (const KernelEntry& entry : family()) {
            entries_.emplace(entry.op, entry);
        }
    }
}

bool CudaProvider::wants_fused(std::string_view op, ElementType type) const {
    return is_device_float(type) && entries_.contains(op);
}

bool CudaProvider::wants_weights(WeightFormat format) const {
    return format == WeightFormat::kPackedInt8 || format == WeightFormat::kPackedBlocks;
}

bool CudaProvider::wants_program(std::string_view op, const ElementwiseProgram& program) const {
    if (op == kChainOperator) {
        return can_interpret(program);
    }
    return can_apply(program) || requantizes_in_registers(program);
}

std::optional<Layout> CudaProvider::fixed_layout(const Node& node, size_t rank) const {
    const Access output = entries_.contains(node.op().name) ? bind(node, nullptr).output : kRowMajor;
    return output.kind == Access::Kind::kDense ? std::optional(output.layout(rank)) : std::nullopt;
}

std::optional<std::string> CudaProvider::refusal(const Node& node) const {
    if (!entries_.contains(node.op().name)) {
        return fmt::format("it has no kernel for {}", node.op().name);
    }
    const KernelEntry& entry = entry_for(node);
    for (const ElementType type : {data_type_of(node), node.output()->facts.type}) {
        if (!entry.takes(type)) {
            return fmt::format("it has no kernel for {} of {}", node.op().name, type_name(type));
        }
    }
    if (const char* form = entry.unsupported_form != nullptr ? entry.unsupported_form(node) : nullptr) {
        return fmt::format("it has no kernel for {} {}", node.op().name, form);
    }
    return std::nullopt;
}

Kernel CudaProvider::bind(const Node& node, WeightPacker* packer) const {
    const auto& kernel = entry_for(node).kernel;
    return std::holds_alternative<Kernel>(kernel) ? std::get<Kernel>(kernel)
                                                  : std::get<1>(kernel)({node, *device_, packer});
}

const KernelEntry& CudaProvider::entry_for(const Node& node) const {
    return product_form(node).multiplies_codes() ? integer_product_entry() : entries_.at(node.op().name);
}

}  // namespace sardonyx::cuda
