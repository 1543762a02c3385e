#include "kernels/cpu/elementwise/element_reader.h"

#include <algorithm>

#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/type_dispatch.h"
#include "kernels/common/functions.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/simd/vector_kernels.h"

namespace sardonyx::cpu {
namespace {

/// Returns false, having done nothing, unless the processor has an instruction for it.
template <typename From, typename To>
bool convert_by_vectors(const void* source, void* destination, int64_t count) {
    if constexpr (std::is_same_v<From, Eigen::half> && std::is_same_v<To, float>) {
        return vector_kernels().widen_halves(source, static_cast<float*>(destination), count);
    } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Eigen::half>) {
        return vector_kernels().narrow_to_halves(static_cast<const float*>(source), destination, count);
    }
    return false;
}

template <typename From, typename To>
void convert(const void* source, int64_t stride, void* destination, int64_t count) {
    const auto* from = static_cast<const Stored<From>*>(source);
    auto* to = static_cast<To*>(destination);
    if (stride == 0) {
        std::fill_n(to, count, convert_number<To>(static_cast<From>(*from)));
    } else if (std::is_same_v<From, To> && stride == 1) {
        std::memmove(destination, source, count * sizeof(To));
    } else if (stride != 1 || !convert_by_vectors<From, To>(source, destination, count)) {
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
    const auto* elements = static_cast<const std::byte*>(tensor);
    const bool is_direct = same_type_ && inner_stride() == 1;
    if (is_direct && tensor_.rank() == 1) {
        return elements + first * stored_size_;
    }
    Cursor cursor(tensor_, first);
    for (int64_t done = 0; done < count;) {
        const std::byte* run = elements + cursor.offset() * stored_size_;
        const int64_t length = std::min(count - done, tensor_.shape.back() - cursor.index(tensor_.rank() - 1));
        if (is_direct && length == count) {
            return run;
        }
        convert_(run, inner_stride(), block.bytes.data() + done * wanted_size_, length);
        cursor.advance(length);
        done += length;
    }
    return block.data();
}

}  // namespace sardonyx::cpu
