#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sardonyx {

/// The instruction sets that kernels are compiled for, from the least capable to the most.
enum class InstructionSet : std::uint8_t { kPortable, kAvx2, kAvx512 };

std::string_view to_string(InstructionSet set);

/// The best that this processor and system can run.
InstructionSet supported_instruction_set();

/// `supported`, lowered to the set that `cap` names. An empty cap changes nothing, and an unknown one throws.
InstructionSet capped(InstructionSet supported, std::string_view cap);

/// What kernels use: the supported set under the cap in `SARDONYX_MAX_ISA`, which is read once.
InstructionSet active_instruction_set();

/// Whether the processor can sum the products of four bytes in one AVX-512 instruction.
bool has_avx512_vnni();

/// Whether the active instruction set can sum the products of two pairs of bfloat16 in one instruction.
bool multiplies_bfloat16();

/// Whether converting from float16 takes other units of a core than multiplying does, and so no time from that.
bool float16_conversion_is_free();

/// The size of one core's second-level cache.
std::size_t level2_cache_size();

/// The physical cores that this thread's affinity lets it use, and no more than the control group's quota keeps busy.
int available_cores();

}  // namespace sardonyx
