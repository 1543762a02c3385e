#include "graph/ops/nn/live_rows.h"
#include "kernels/cpu/attention/live_rows.h"
#include "providers/cpu/kernel_list.h"

namespace sardonyx::cpu {
namespace {

const Tensor* tensor_if_given(std::span<const Value> inputs, size_t index) {
    return is_given(inputs, index) ? &inputs[index].tensor() : nullptr;
}

Kernel bind_live_rows(const Node& node) {
    const Integers positions = node.parameters.as<LiveRowsParameters>().pooled_positions;
    return {.compute = [positions](std::span<const Value> inputs, ThreadPool& /*pool*/) {
        std::vector<KeyMasking> maskings;
        for (size_t first = kFirstMaskingInput; first < inputs.size(); first += kInputsPerMasking) {
            maskings.push_back({.terms = {tensor_if_given(inputs, first), tensor_if_given(inputs, first + 1),
                                          tensor_if_given(inputs, first + 2)},
                                .bounds = tensor_if_given(inputs, first + 3)});
        }
        const std::span<const int64_t> sizes = inputs[0].tensor().values<int64_t>();
        const LiveRows live =
            find_live_rows(sizes[0], sizes[1], maskings, {positions, tensor_if_given(inputs, kPoolingWeightsInput)});
        return std::vector<Value>{live.rows, live.slots, live.is_token};
    }};
}

}  // namespace

std::vector<KernelEntry> live_row_entries() {
    return {{kListLiveRows, bind_live_rows}};
}

}  // namespace sardonyx::cpu
