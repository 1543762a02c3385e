#pragma once

#include "core/threading/thread_pool.h"
#include "kernels/common/gguf_format.h"

namespace sardonyx::cpu {

/// Gives the numbers of `count` consecutive blocks.
void decode_gguf_blocks(const GgufFormat& format, const std::uint8_t* blocks, std::int64_t count, float* numbers,
                        ThreadPool& pool);

}  // namespace sardonyx::cpu
