#include "kernels/cpu/formats/digit_packing.h"

#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "core/function_ref.h"
#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

using std::uint64_t;
using std::uint8_t;

static_assert(std::endian::native == std::endian::little, "a word's bytes continue its stream of bits");

constexpr int64_t kCyclesPerCode = 8;

/// The bytes of the words along the axis, for one position on the others.
struct ByteRow {
    int64_t start;
    int64_t word_stride;
    int word_shift;

    [[nodiscard]] int64_t offset(int64_t byte) const {
        return start + (byte >> word_shift) * word_stride + (byte & ((1 << word_shift) - 1));
    }
};

void for_each_row(const PackedAxis& packing, ThreadPool& pool, FunctionRef<void(int64_t, const ByteRow&)> visit) {
    const Geometry code_starts = packing.codes.without_axis(packing.axis);
    const Geometry word_starts = packing.words.without_axis(packing.axis);
    const auto size = static_cast<int64_t>(element_size(packing.words.type));
    const int64_t cost = kCyclesPerCode * packing.codes.shape[packing.axis];
    pool.parallel_for(code_starts.element_count(), cost, [&](WorkRange range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            visit(code_starts.offset_of(row),
                  {word_starts.offset_of(row) * size, packing.words.strides[packing.axis] * size,
                   std::countr_zero(static_cast<uint64_t>(size))});
        }
    });
}

/// Into bytes that start as zeros.
void write_bits(uint8_t* bytes, const ByteRow& row, int64_t position, uint64_t number) {
    while (number != 0) {
        const int64_t shift = position & 7;
        bytes[row.offset(position >> 3)] |= static_cast<uint8_t>(number << shift);
        number >>= 8 - shift;
        position += 8 - shift;
    }
}

uint64_t read_bits(const uint8_t* bytes, const ByteRow& row, int64_t position, int64_t bits) {
    uint64_t number = 0;
    for (int64_t done = 0; done < bits;) {
        const int64_t shift = (position + done) & 7;
        number |= static_cast<uint64_t>(bytes[row.offset((position + done) >> 3)] >> shift) << done;
        done += 8 - shift;
    }
    return number & ((uint64_t{1} << bits) - 1);
}

}  // namespace

void pack_digits(const PackedAxis& packing, const uint8_t* codes, void* words, ThreadPool& pool) {
    const DigitGroups groups = packing.groups;
    const int64_t count = packing.codes.shape[packing.axis];
    const int64_t stride = packing.codes.strides[packing.axis];
    auto* bytes = static_cast<uint8_t*>(words);
    for_each_row(packing, pool, [&](int64_t start, const ByteRow& row) {
        for (int64_t byte = 0; byte < packing.words.shape[packing.axis] << row.word_shift; ++byte) {
            bytes[row.offset(byte)] = 0;
        }
        CheckpointCounter counter;
        for (int64_t first = 0, position = 0; first < count; first += groups.size, position += groups.bits) {
            counter.add(kCyclesPerCode * groups.size);
            uint64_t number = 0;
            for (int64_t index = std::min(first + groups.size, count); index-- > first;) {
                const int code = codes[start + index * stride];
                require(code < groups.radix, "the code {} is not below {}", code, groups.radix);
                number = number * groups.radix + code;
            }
            write_bits(bytes, row, position, number);
        }
    });
}

void unpack_digits(const PackedAxis& packing, const void* words, uint8_t* codes, ThreadPool& pool) {
    const DigitGroups groups = packing.groups;
    const auto radix = static_cast<uint64_t>(groups.radix);
    const int64_t count = packing.codes.shape[packing.axis];
    const int64_t stride = packing.codes.strides[packing.axis];
    for_each_row(packing, pool, [&](int64_t start, const ByteRow& row) {
        CheckpointCounter counter;
        for (int64_t first = 0, position = 0; first < count; first += groups.size, position += groups.bits) {
            counter.add(kCyclesPerCode * groups.size);
            uint64_t number = read_bits(static_cast<const uint8_t*>(words), row, position, groups.bits);
            const int64_t last = first + groups.size - 1;
            for (int64_t index = first; index < last; ++index, number /= radix) {
                if (index < count) {
                    codes[start + index * stride] = number % radix;
                }
            }
            require(number < radix, "a group holds more than {} digits of radix {}", groups.size, radix);
            if (last < count) {
                codes[start + last * stride] = number;
            }
        }
    });
}

}  // namespace sardonyx::cpu
