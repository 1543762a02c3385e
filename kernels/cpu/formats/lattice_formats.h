#pragma once

#include "kernels/cpu/formats/gguf_fields.h"

// The formats of one to three bits a weight, whose codes each pick a point of a lattice: a row of 4 or 8 numbers.
// Each function gives the 256 numbers of a block.

namespace sardonyx::cpu::gguf {

void decode_iq1_s(BlockFields block, float* numbers);
void decode_iq1_m(BlockFields block, float* numbers);
void decode_iq2_xxs(BlockFields block, float* numbers);
void decode_iq2_xs(BlockFields block, float* numbers);
void decode_iq2_s(BlockFields block, float* numbers);
void decode_iq3_xxs(BlockFields block, float* numbers);
void decode_iq3_s(BlockFields block, float* numbers);

}  // namespace sardonyx::cpu::gguf
