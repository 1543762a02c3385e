#pragma once

#include <string_view>
#include <vector>

#include "providers/dnnl/primitive.h"
#include "providers/kernel.h"
#include "providers/weight_packer.h"

// What ties operators to oneDNN's primitives.

namespace sardonyx::onednn {

struct KernelEntry {
    std::string_view op;

    /// How the first input and the output lie.
    Access access;

    /// For a call whose shapes are known, with any weights in the layout that oneDNN likes best.
    Choice (*choose)(const Inference&);

    /// The kernel has no `accepts` yet.
    Kernel (*bind)(const KernelEntry&, const Node&, WeightPacker&);
};

std::vector<KernelEntry> product_entries();
std::vector<KernelEntry> layer_entries();

/// For a call whose shapes are known.
inline Shape input_shape(const Inference& call, size_t index) {
    return to_shape(call.shape(index)).value();
}

}  // namespace sardonyx::onednn
