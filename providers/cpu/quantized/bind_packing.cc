// Operators on codes that are packed into bytes or words.

#include "graph/ops/quantized/packing.h"
#include "kernels/cpu/formats/digit_packing.h"
#include "kernels/cpu/formats/gguf_blocks.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Kernel bind_pack(const Node& node, WeightPacker* /*packer*/) {
    return {
        {kAnyStrides}, kRowMajor, [parameters = node.parameters.as<PackingParameters>()](const Signature& signature) {
            const size_t axis = normalize_axis(parameters.axis, signature.output.rank());
            const PackedAxis packing{signature.inputs[0], signature.output, axis, parameters.groups};
            return Routine{[packing](const Operands& operands) {
                pack_digits(packing, operands.input<std::uint8_t>(0), operands.output, operands.pool);
            }};
        }};
}

Kernel bind_unpack(const Node& node, WeightPacker* /*packer*/) {
    return {
        {kAnyStrides}, kRowMajor, [parameters = node.parameters.as<PackingParameters>()](const Signature& signature) {
            const size_t axis = normalize_axis(parameters.axis, signature.output.rank());
            const PackedAxis packing{signature.output, signature.inputs[0], axis, parameters.groups};
            return Routine{[packing](const Operands& operands) {
                unpack_digits(packing, operands.input(0), operands.result<std::uint8_t>(), operands.pool);
            }};
        }};
}

Kernel bind_packed_blocks(const Node& node, WeightPacker* /*packer*/) {
    const GgufFormat format = node.parameters.as<PackedBlocksParameters>().format;
    return {{kRowMajor}, kRowMajor, [format](const Signature& signature) {
                const int64_t count = signature.output.element_count() / format.elements;
                return Routine{[format, count](const Operands& operands) {
                    decode_gguf_blocks(format, operands.input<std::uint8_t>(0), count, operands.result<float>(),
                                       operands.pool);
                }};
            }};
}

}  // namespace

std::vector<KernelEntry> packing_entries() {
    return {
        {"Pack", bind_pack},
        {"Unpack", bind_unpack},
        {"DequantizePacked", bind_packed_blocks},
    };
}

}  // namespace sardonyx::cpu
