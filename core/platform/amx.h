#pragma once

#include <cstdint>

namespace sardonyx {

/// A tile register has this many rows, and each row as many lanes of 32 bits.
inline constexpr std::int64_t kAmxSide = 16;
inline constexpr std::int64_t kAmxRowSize = 4 * kAmxSide;
inline constexpr std::int64_t kAmxTileSize = kAmxSide * kAmxRowSize;

/// Whether products of 8-bit integers and of bfloat16 may use the tile registers of AMX. The first call asks the kernel
/// to let this process use them, which it refuses if a thread's signal stack is too small to save them.
bool can_multiply_tiles();

/// Makes this thread's eight registers full tiles. Releasing them afterwards spares the kernel from saving them.
/// `can_multiply_tiles` must have returned true.
class AmxRegisters {
public:
    AmxRegisters();
    AmxRegisters(const AmxRegisters&) = delete;
    AmxRegisters& operator=(const AmxRegisters&) = delete;
    ~AmxRegisters();
};

}  // namespace sardonyx
