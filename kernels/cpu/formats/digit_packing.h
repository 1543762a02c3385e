#pragma once

#include "core/tensor/geometry.h"
#include "core/threading/thread_pool.h"
#include "kernels/common/digit_groups.h"

// Between codes of a byte each and a stream of bits in 8-bit or 32-bit words, along one axis.

namespace sardonyx::cpu {

/// The two tensors differ in shape only on the axis. Either may have any strides.
struct PackedAxis {
    Geometry codes;
    Geometry words;
    size_t axis;
    DigitGroups groups;
};

/// Throws for a code that is no digit of the radix.
void pack_digits(const PackedAxis& packing, const std::uint8_t* codes, void* words, ThreadPool& pool);

/// Throws for a group that has more digits than it should.
void unpack_digits(const PackedAxis& packing, const void* words, std::uint8_t* codes, ThreadPool& pool);

}  // namespace sardonyx::cpu
