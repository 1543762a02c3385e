#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "core/tensor/tensor_elements.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/gemm/packing.h"
#include "providers/cpu/products/float32_product.h"
#include "providers/weight_packer.h"

namespace sardonyx::cpu {

/// The weights of a node, and the type in which its kernel holds them.
struct Weights {
    const Edge& edge;
    ElementType type = edge.facts.type;

    [[nodiscard]] Geometry retyped(Geometry geometry) const {
        geometry.type = type;
        return geometry;
    }

    /// `pack` is given elements of that type.
    const float* packed(WeightPacker& packer, std::string_view form, int64_t size,
                        FunctionRef<void(const void*, float*, ThreadPool&)> pack) const {
        const auto convert_and_pack = [&](float* memory, ThreadPool& pool) {
            Tensor elements = edge.constant();
            if (elements.type() != type) {
                const Tensor source = aligned(elements);
                elements = Tensor::uninitialized(type, source.shape());
                converter(source.type(), type)(source.data(), 1, elements.mutable_data(),
                                               static_cast<int64_t>(source.element_count()));
            }
            pack(elements.data(), memory, pool);
        };
        return packer.packed(edge, typed(form), size, convert_and_pack);
    }

    [[nodiscard]] std::string typed(std::string_view form) const {
        return fmt::format("{} of {}", form, type_name(type));
    }
};

/// `run_axis` is the one along which the left operand is contiguous.
inline Weights weights_of(const Node& node, int64_t run_axis, Float32Product product, const WeightPacker* packer) {
    const Edge& edge = *node.input(1);
    const bool rounds = product == Float32Product::kBFloat16 && packer != nullptr && edge.is_constant() &&
                        edge.facts.type == ElementType::kFloat32 && edge.facts.rank() >= 2 &&
                        edge.facts.dim(run_axis).value() % kBFloat16DepthGrain == 0;
    return {edge, rounds ? ElementType::kBFloat16 : edge.facts.type};
}

}  // namespace sardonyx::cpu
