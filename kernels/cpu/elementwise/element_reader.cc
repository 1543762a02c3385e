#include "kernels/cpu/elementwise/element_reader.h"

#include <algorithm>
#include <cmath>

#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/type_dispatch.h"
#include "kernels/common/functions.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/movement/copy.h"
#include "kernels/cpu/simd/vector_kernels.h"
#include "kernels/cpu/simd/vectorized.h"

namespace sardonyx::cpu {
namespace {

template <typename T>
constexpr bool kIsCommon =
    std::is_floating_point_v<T> || std::is_same_v<T, int64_t> || std::is_same_v<T, std::int32_t> || sizeof(T) == 1;

/// Numbers that fit an int32 need none of the care of `convert_number`. Returns false, having done nothing, for others.
template <typename From, typename To>
bool truncate_small_numbers(const From* from, To* to, int64_t count) {
    int large = 0;
    vectorized([=, result = &large] {
        int found = 0;
        for (int64_t index = 0; index < count; ++index) {
            found |= std::abs(from[index]) <= From{0x1p30} ? 0 : 1;
        }
        for (int64_t index = 0; found == 0 && index < count; ++index) {
            to[index] = static_cast<To>(static_cast<std::int32_t>(from[index]));
        }
        *result = found;
    });
    return large == 0;
}

/// Returns false, having done nothing, unless the processor has instructions for it and the types are common ones.
template <typename From, typename To>
bool convert_by_vectors(const Stored<From>* from, Stored<To>* to, int64_t count) {
    if constexpr (std::is_same_v<From, Eigen::half> && std::is_same_v<To, float>) {
        return vector_kernels().widen_halves(from, to, count);
    } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Eigen::half>) {
        return vector_kernels().narrow_to_halves(from, to, count);
    } else if constexpr (std::is_same_v<From, Eigen::half> && kIsCommon<To>) {
        std::array<float, kBlockLength> floats;
        return count <= kBlockLength && convert_by_vectors<From, float>(from, floats.data(), count) &&
               convert_by_vectors<float, To>(floats.data(), to, count);
    } else if constexpr (!kIsCommon<From> || !kIsCommon<To> || std::is_class_v<From> || std::is_class_v<To>) {
        return false;
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
        return truncate_small_numbers(from, to, count);
    } else {
        vectorized([=] {
            for (int64_t index = 0; index < count; ++index) {
                const Stored<From> value =
                    std::is_same_v<From, bool> ? std::min<Stored<From>>(from[index], 1) : from[index];
                to[index] = convert_number<To>(value);
            }
        });
        return true;
    }
}

template <typename T>
void fill(T* elements, int64_t count, T value) {
    constexpr int64_t kLeastForVectors = 32;
    const auto loop = [=] { std::fill_n(elements, count, value); };
    count < kLeastForVectors ? loop() : vectorized(loop);
}

template <typename From, typename To>
void convert(const void* source, int64_t stride, void* destination, int64_t count) {
    const auto* from = static_cast<const Stored<From>*>(source);
    auto* to = static_cast<Stored<To>*>(destination);
    if (stride == 0) {
        fill(to, count, Stored<To>{convert_number<To>(static_cast<From>(*from))});
    } else if (std::is_same_v<From, To> && stride == 1) {
        std::memmove(destination, source, count * sizeof(To));
    } else if (stride != 1 || !convert_by_vectors<From, To>(from, to, count)) {
        for (int64_t index = 0; index < count; ++index) {
            to[index] = convert_number<To>(static_cast<From>(from[index * stride]));
        }
    }
}

}  // namespace

Converter converter(ElementType from, ElementType to) {
    return visit_type(from, [&]<typename From>(std::type_identity<From>) {
        return visit_type(to, []<typename To>(std::type_identity<To>) -> Converter { return convert<From, To>; });
    });
}

ElementReader::ElementReader(const Geometry& tensor, ElementType wanted)
    : tensor_(coalesced(tensor)),
      convert_(converter(tensor.type, wanted)),
      same_type_(tensor.type == wanted),
      stored_size_(static_cast<int64_t>(element_size(tensor.type))),
      wanted_size_(static_cast<int64_t>(element_size(wanted))) {}

int64_t ElementReader::repeated_row_length() const {
    return tensor_.rank() > 1 && tensor_.strides[tensor_.rank() - 2] == 0 ? tensor_.shape.back() : 0;
}

bool ElementReader::repeats(int64_t first, int64_t count) const {
    const int64_t row = repeated_row_length();
    if (row == 0) {
        return is_uniform();
    }
    const int64_t period = row * tensor_.shape[tensor_.rank() - 2];
    return count % row == 0 && (first - count) / period == (first + count - 1) / period;
}

const void* ElementReader::read(const void* tensor, int64_t first, int64_t count, Block& block) const {
    const int64_t row_length = tensor_.shape.back();
    if (same_type_ && inner_stride() == 1 && (tensor_.rank() == 1 || first % row_length + count <= row_length)) {
        return static_cast<const std::byte*>(tensor) +
               (tensor_.rank() == 1 ? first : tensor_.offset_of(first)) * stored_size_;
    }
    copy(tensor, first, count, block.data());
    return block.data();
}

void ElementReader::copy(const void* tensor, int64_t first, int64_t count, void* destination) const {
    const auto* source = static_cast<const std::byte*>(tensor);
    const auto place_of = [&](int64_t index) {
        return static_cast<std::byte*>(destination) + (index - first) * wanted_size_;
    };
    const auto copy_runs = [&](int64_t begin, int64_t end) {
        for_each_run(tensor_, begin, end - begin, [&](int64_t offset, int64_t done, int64_t length) {
            convert_(source + offset * stored_size_, inner_stride(), place_of(begin + done), length);
        });
    };
    // Short rows, as of a table with a number for each record, are not worth a call each.
    constexpr int64_t kShortRow = 32;
    const int64_t row = tensor_.shape.back();
    if (!same_type_ || tensor_.rank() != 2 || row >= kShortRow || count <= 2 * row) {
        copy_runs(first, first + count);
        return;
    }
    const int64_t first_row = ceil_divide(first, row);
    const int64_t end_row = (first + count) / row;
    copy_runs(first, first_row * row);
    copy_matrix(stored_size_, end_row - first_row, row, source + first_row * tensor_.strides[0] * stored_size_,
                {tensor_.strides[0], tensor_.strides[1]}, place_of(first_row * row), {row, 1});
    copy_runs(end_row * row, first + count);
}

}  // namespace sardonyx::cpu
