#pragma once

#include <memory>
#include <utility>

#include "kernels/cpu/elementwise/elementwise.h"
#include "providers/kernel.h"

namespace sardonyx::cpu {

/// `function` may take fewer inputs than the node has. The others still broadcast into the output's shape.
inline Kernel elementwise_kernel(RowFunction function) {
    auto prepare = [shared = std::make_shared<const RowFunction>(std::move(function))](const Signature& signature) {
        auto execute = [loop = Elementwise(shared, signature.inputs, signature.output)](const Operands& operands) {
            loop.run(operands.inputs, operands.output, operands.pool);
        };
        return Routine{.execute = std::move(execute), .overwritable_inputs = {0, 1, 2, 3, 4}};
    };
    return {{kAnyStrides}, kAnyStrides, std::move(prepare)};
}

}  // namespace sardonyx::cpu
