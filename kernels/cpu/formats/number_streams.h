#pragma once

#include "core/threading/thread_pool.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/formats/narrow_formats.h"

// Consecutive elements of dense tensors of any number type, the narrow ones included.

namespace sardonyx::cpu {

class NumberReader {
public:
    explicit NumberReader(ElementType type);

    void read(const void* tensor, int64_t first, int64_t count, float* numbers) const;
    [[nodiscard]] float at(const void* tensor, int64_t index) const;

private:
    int64_t bits_;
    const CodeValues* values_ = nullptr;
    Converter convert_ = nullptr;
};

class NumberWriter {
public:
    /// `given` is a computable type. A narrow integer keeps the low bits of an integer, and is zero for a float that
    /// is out of its range.
    NumberWriter(ElementType given, ElementType stored, NarrowRounding rounding = {});

    /// Writes at most a block. The element `first` must begin a byte.
    void write(const void* numbers, int64_t count, void* tensor, int64_t first) const;

private:
    ElementType stored_;
    ElementType staged_;
    NarrowRounding rounding_;
    int64_t bits_;
    Converter convert_;
};

/// A Cast of `count` elements between a narrow type and a computable one, in either direction.
class NarrowCast {
public:
    NarrowCast(ElementType from, ElementType to, NarrowRounding rounding, int64_t count);

    void run(const void* input, void* output, ThreadPool& pool) const;

private:
    ElementType from_;
    NumberReader reader_;
    NumberWriter writer_;
    int64_t count_;
};

}  // namespace sardonyx::cpu
