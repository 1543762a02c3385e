// Operators on codes that are packed into bytes or words.

#include "graph/ops/quantized/packing.h"
#include "kernels/cpu/formats/digit_packing.h"
#include "kernels/cpu/formats/gguf_blocks.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Routine prepare_pack(const Signature& signature) {
    const auto& parameters = signature.node.parameters.as<PackingParameters>();
    const size_t axis = normalize_axis(parameters.axis, signature.output.rank());
    const PackedAxis packing{signature.inputs[0], signature.output, axis, parameters.groups};
    return {[packing](const Operands& operands) {
        pack_digits(packing, operands.input<std::uint8_t>(0), operands.output, operands.pool);
    }};
}

Routine prepare_unpack(const Signature& signature) {
    const auto& parameters = signature.node.parameters.as<PackingParameters>();
    const size_t axis = normalize_axis(parameters.axis, signature.output.rank());
    const PackedAxis packing{signature.output, signature.inputs[0], axis, parameters.groups};
    return {[packing](const Operands& operands) {
        unpack_digits(packing, operands.input(0), operands.result<std::uint8_t>(), operands.pool);
    }};
}

Routine prepare_packed_blocks(const Signature& signature) {
    const GgufFormat format = signature.node.parameters.as<PackedBlocksParameters>().format;
    return {[format, count = signature.output.element_count() / format.elements](const Operands& operands) {
        decode_gguf_blocks(format, operands.input<std::uint8_t>(0), count, operands.result<float>(), operands.pool);
    }};
}

}  // namespace

std::vector<KernelEntry> packing_entries() {
    return {
        {"Pack", Kernel{{kAnyStrides}, kRowMajor, prepare_pack}},
        {"Unpack", Kernel{{kAnyStrides}, kRowMajor, prepare_unpack}},
        {"DequantizePacked", Kernel{{kRowMajor}, kRowMajor, prepare_packed_blocks}},
    };
}

}  // namespace sardonyx::cpu
