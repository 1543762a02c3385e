// Operators that draw random numbers. Each node has a stream of its own, which goes on from one run to the next.

#include <cstring>

#include "core/fail.h"
#include "graph/ops/math/random.h"
#include "kernels/cpu/elementwise/random_numbers.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

std::shared_ptr<RandomStream> stream_of(const Node& node) {
    return std::make_shared<RandomStream>(node.parameters.as<RandomParameters>().seed);
}

using Fill = void (RandomStream::*)(const Geometry&, double, double, void*, ThreadPool&);

Kernel distribution_kernel(const Node& node, Fill fill, double first_parameter, double second_parameter) {
    return {{kRowMajor}, kRowMajor, [=, stream = stream_of(node)](const Signature& signature) {
                return Routine{[=, tensor = signature.output](const Operands& operands) {
                    std::invoke(fill, stream, tensor, first_parameter, second_parameter, operands.output,
                                operands.pool);
                }};
            }};
}

Kernel bind_uniform(const Node& node) {
    const auto& random = node.parameters.as<RandomParameters>();
    return distribution_kernel(node, &RandomStream::fill_uniform, random.low, random.high);
}

Kernel bind_normal(const Node& node) {
    const auto& random = node.parameters.as<RandomParameters>();
    return distribution_kernel(node, &RandomStream::fill_normal, random.mean, random.scale);
}

Kernel bind_dropout_mask(const Node& node) {
    return {{kRowMajor}, kRowMajor, [stream = stream_of(node)](const Signature& signature) {
                return Routine{[stream, mask = signature.output](const Operands& operands) {
                    const double ratio = *operands.input<double>(1);
                    require(ratio >= 0 && ratio < 1, "the ratio is {}, but must be at least 0 and below 1", ratio);
                    stream->fill_mask(mask, ratio, operands.output, operands.pool);
                }};
            }};
}

Kernel bind_multinomial(const Node& node) {
    return {{kRowMajor}, kRowMajor, [stream = stream_of(node)](const Signature& signature) {
                const Geometry logits = signature.inputs[0];
                const auto execute = [stream, logits, samples = signature.output](const Operands& operands) {
                    std::memcpy(operands.scratch, operands.input(0), logits.byte_size());
                    stream->draw_classes(reinterpret_cast<double*>(operands.scratch), logits.shape[1], samples,
                                         operands.result<int64_t>(), operands.pool);
                };
                return Routine{execute, logits.byte_size()};
            }};
}

}  // namespace

std::vector<KernelEntry> random_entries() {
    return {
        {"RandomUniform", bind_uniform},
        {"RandomNormal", bind_normal},
        {"DropoutMask", bind_dropout_mask, only_float64},
        {"Multinomial", bind_multinomial, only_float64},
    };
}

}  // namespace sardonyx::cpu
