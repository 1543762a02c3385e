#pragma once

#include "core/gguf_format.h"
#include "core/thread_pool.h"

namespace sardonyx::cpu {

/// Gives the numbers of `count` consecutive blocks.
void decode_gguf_blocks(const GgufFormat& format, const std::uint8_t* blocks, std::int64_t count, float* numbers,
                        ThreadPool& pool);

}  // namespace sardonyx::cpu
