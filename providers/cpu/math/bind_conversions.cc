// Casts to and from the narrow number types and strings.

#include "graph/ops/math/conversions.h"
#include "kernels/cpu/formats/number_streams.h"
#include "kernels/cpu/text/number_text.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Routine prepare_narrow_cast(const Signature& signature) {
    const NarrowRounding rounding = signature.node.parameters.as<CastParameters>().rounding;
    const NarrowCast cast(signature.inputs[0].type, signature.output.type, rounding, signature.output.element_count());
    return {[cast](const Operands& operands) { cast.run(operands.input(0), operands.output, operands.pool); }};
}

Kernel bind_text_cast(const Node& node) {
    return {.compute = [to = node.output()->facts.type](std::span<const Value> inputs, ThreadPool&) {
        const Tensor& input = inputs[0].tensor();
        return std::vector<Value>{to == ElementType::kString ? numbers_to_text(input) : text_to_numbers(input, to)};
    }};
}

}  // namespace

std::vector<KernelEntry> conversion_entries() {
    return {
        {"NarrowCast", Kernel{{kRowMajor}, kRowMajor, prepare_narrow_cast}},
        {"TextCast", bind_text_cast},
    };
}

}  // namespace sardonyx::cpu
