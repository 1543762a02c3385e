#include "providers/cuda/kernel_entry.h"

#include <algorithm>
#include <ranges>

#include "providers/cuda/cuda_stream.h"

namespace sardonyx::cuda {

bool is_device_number(ElementType type) {
    return is_computable(type) && type != ElementType::kUInt64 && type != ElementType::kFloat64;
}

Routine routine_of(Job job, std::vector<size_t> overwritable_inputs) {
    const size_t scratch_size = job.scratch_size;
    auto execute = [job = std::move(job)](const Operands& operands) {
        Addresses addresses{.output = operands.output, .scratch = operands.scratch};
        std::copy_n(operands.inputs.begin(), std::min(operands.inputs.size(), kMaxInputs), addresses.inputs.begin());
        std::ranges::copy(operands.outputs | std::views::drop(1) | std::views::take(addresses.further_outputs.size()),
                          addresses.further_outputs.begin());
        static_cast<CudaStream*>(operands.stream)->run(job, addresses, {operands.readable, operands.writable});
    };
    return {std::move(execute), scratch_size, std::move(overwritable_inputs)};
}

Kernel kernel_of(std::vector<Access> inputs, Access output, std::function<Job(const Signature&)> plan,
                 std::vector<size_t> overwritable_inputs) {
    return {std::move(inputs), output,
            [plan = std::move(plan), overwritable = std::move(overwritable_inputs)](const Signature& signature) {
                return routine_of(plan(signature), overwritable);
            }};
}

Geometry optional_input(const Signature& signature, size_t index) {
    return signature.has(index) ? signature.inputs[index] : Geometry();
}

}  // namespace sardonyx::cuda
