#pragma once

#include "optimizer/target.h"
#include "providers/kernel.h"
#include "providers/weight_packer.h"

namespace sardonyx {

/// A source of kernels. Views and operators that only read a shape never reach it, because plans resolve them.
class Provider : public Target {
public:
    /// Throws `kNotImplemented` for a node that it cannot run. Without a packer, as for a node that runs only once,
    /// the kernel reads its constants like any other input.
    [[nodiscard]] virtual Kernel bind(const Node& node, WeightPacker* packer) const = 0;
};

}  // namespace sardonyx
