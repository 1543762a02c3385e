#include "providers/cpu/cpu_provider.h"

#include <algorithm>
#include <array>

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/nn/normalizations.h"
#include "graph/ops/products/conv.h"
#include "providers/cpu/bind_custom.h"
#include "providers/cpu/kernel_list.h"
#include "providers/cpu/products/fused_product.h"

namespace sardonyx {
namespace {

/// Whether a step has a vector form on every instruction set. Only those are fused, so that all fuse a model alike.
bool is_vectorized(const ElementwiseStep& step) {
    using enum UnaryKind;
    constexpr std::array kKinds{kClamp, kRelu, kLeakyRelu, kSigmoid, kTanh, kHardSigmoid, kHardSwish,
                                kSwish, kGelu, kGeluTanh,  kSqrt,    kExp,  kErf};
    const auto* function = std::get_if<UnaryFunction>(&step);
    return function == nullptr || std::ranges::find(kKinds, function->kind) != kKinds.end();
}

}  // namespace

CpuProvider::CpuProvider(Float32Product product, Convolutions convolutions) : product_(product) {
    const auto add = [this](std::vector<cpu::KernelEntry> family) {
        for (cpu::KernelEntry& entry : family) {
            entries_.emplace(entry.op, std::move(entry));
        }
    };
    for (const auto family : cpu::kKernelFamilies) {
        add(family());
    }
    add(cpu::matmul_entries(product));
    add(cpu::convolution_entries(product, convolutions));
}

ElementType CpuProvider::working_type(const Node& node, ElementType type) const {
    if (product_form(node).multiplies_codes()) {
        return type;
    }
    const auto entry = entries_.find(node.op().name);
    return entry != entries_.end() && entry->second.working_type != nullptr ? entry->second.working_type(type) : type;
}

bool CpuProvider::wants_fused(std::string_view op, ElementType type) const {
    const bool hides_matmul = op == "MatMul" || op == "Attention";
    const bool is_short_gelu = op == "Gelu" && is_float(type) && bit_width(type) == 16;
    const bool is_wide_chain = op == kChainOperator && type == ElementType::kFloat64;
    return (type == ElementType::kFloat32 || is_short_gelu || is_wide_chain) && entries_.contains(op) &&
           op != kAddNormalization && !(product_ == Float32Product::kEigen && hides_matmul) &&
           !(product_ == Float32Product::kBFloat16 && op == kPointwiseConvOperator);
}

bool CpuProvider::wants_program(std::string_view op, const ElementwiseProgram& program) const {
    return std::ranges::all_of(program, is_vectorized) && (op == kChainOperator || cpu::find_stages(op, program));
}

std::optional<Layout> CpuProvider::fixed_layout(const Node& node, size_t rank) const {
    if (node.op().reads_only_shape || node.op().eager || node.op().custom) {
        return Layout();
    }
    const Access access = bind(node, nullptr).output;
    return access.kind == Access::Kind::kDense ? std::optional(access.layout(rank)) : std::nullopt;
}

Kernel CpuProvider::bind(const Node& node, WeightPacker* packer) const {
    if (node.op().custom) {
        return cpu::bind_custom(node);
    }
    const auto entry = entries_.find(node.op().name);
    const ElementType type = data_type_of(node);
    if (entry == entries_.end() || working_type(node, type) != type) {
        fail(ErrorCode::kNotImplemented, "the CPU provider has no kernel for {} of {}", node.op().name,
             type_name(type));
    }
    const auto& kernel = entry->second.kernel;
    if (const auto* bind_and_pack = std::get_if<cpu::KernelEntry::BindAndPack>(&kernel)) {
        return (*bind_and_pack)(node, packer);
    }
    const auto* bind_node = std::get_if<cpu::KernelEntry::Bind>(&kernel);
    return bind_node != nullptr ? (*bind_node)(node) : std::get<Kernel>(kernel);
}

}  // namespace sardonyx
