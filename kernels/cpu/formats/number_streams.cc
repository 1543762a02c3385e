#include "kernels/cpu/formats/number_streams.h"

#include <algorithm>

#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/narrow_types.h"
#include "core/tensor/packed_codes.h"

namespace sardonyx::cpu {
namespace {

/// The computable type from which elements of the stored one are made.
ElementType staging_type(ElementType given, ElementType stored) {
    if (is_narrow_float(stored) || (is_narrow_integer(stored) && is_float(given))) {
        return ElementType::kFloat64;
    }
    return is_narrow_integer(stored) ? ElementType::kUInt8 : stored;
}

/// The unused bits of the last byte become zeros.
void pack_codes(const std::uint8_t* codes, int64_t count, int64_t bits, std::uint8_t* bytes) {
    std::fill_n(bytes, ceil_divide(count * bits, 8), 0);
    for (int64_t index = 0; index < count; ++index) {
        write_code(bytes, index, bits, codes[index]);
    }
}

template <int kBits>
void look_up_codes(const CodeValues& values, const std::uint8_t* bytes, int64_t first, int64_t count, float* numbers) {
    for (int64_t index = 0; index < count; ++index) {
        numbers[index] = values[read_code(bytes, first + index, kBits)];
    }
}

}  // namespace

NumberReader::NumberReader(ElementType type) : bits_(static_cast<int64_t>(bit_width(type))) {
    if (is_narrow_number(type)) {
        values_ = &code_values(type);
    } else {
        convert_ = converter(type, ElementType::kFloat32);
    }
}

void NumberReader::read(const void* tensor, int64_t first, int64_t count, float* numbers) const {
    const auto* bytes = static_cast<const std::uint8_t*>(tensor);
    if (convert_ != nullptr) {
        convert_(bytes + first * (bits_ / 8), 1, numbers, count);
        return;
    }
    switch (bits_) {
        case 2:
            return look_up_codes<2>(*values_, bytes, first, count, numbers);
        case 4:
            return look_up_codes<4>(*values_, bytes, first, count, numbers);
        case 6:
            return look_up_codes<6>(*values_, bytes, first, count, numbers);
        default:
            return look_up_codes<8>(*values_, bytes, first, count, numbers);
    }
}

float NumberReader::at(const void* tensor, int64_t index) const {
    float number = 0;
    read(tensor, index, 1, &number);
    return number;
}

NumberWriter::NumberWriter(ElementType given, ElementType stored, NarrowRounding rounding)
    : stored_(stored),
      staged_(staging_type(given, stored)),
      rounding_(rounding),
      bits_(static_cast<int64_t>(bit_width(stored))),
      convert_(converter(given, staged_)) {}

void NumberWriter::write(const void* numbers, int64_t count, void* tensor, int64_t first) const {
    std::uint8_t* bytes = static_cast<std::uint8_t*>(tensor) + first * bits_ / 8;
    if (!is_narrow_number(stored_)) {
        convert_(numbers, 1, bytes, count);
        return;
    }
    std::array<std::uint8_t, kBlockLength> codes;
    if (staged_ == ElementType::kFloat64) {
        std::array<double, kBlockLength> doubles;
        convert_(numbers, 1, doubles.data(), count);
        encode_narrow_numbers(doubles.data(), count, stored_, rounding_, codes.data());
    } else {
        convert_(numbers, 1, codes.data(), count);
    }
    pack_codes(codes.data(), count, bits_, bytes);
}

NarrowCast::NarrowCast(ElementType from, ElementType to, NarrowRounding rounding, int64_t count)
    : from_(from),
      reader_(from),
      writer_(is_narrow_number(from) ? ElementType::kFloat32 : from, to, rounding),
      count_(count) {}

void NarrowCast::run(const void* input, void* output, ThreadPool& pool) const {
    constexpr int64_t kCyclesPerElement = 8;
    pool.parallel_for(ceil_divide(count_, kBlockLength), kCyclesPerElement * kBlockLength, [&](WorkRange blocks) {
        std::array<float, kBlockLength> decoded;
        for (int64_t block = blocks.begin; block < blocks.end; ++block) {
            const int64_t first = block * kBlockLength;
            const int64_t count = std::min(kBlockLength, count_ - first);
            if (is_narrow_number(from_)) {
                reader_.read(input, first, count, decoded.data());
                writer_.write(decoded.data(), count, output, first);
            } else {
                writer_.write(static_cast<const std::byte*>(input) + first * element_size(from_), count, output, first);
            }
        }
    });
}

}  // namespace sardonyx::cpu
