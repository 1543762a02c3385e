#include "kernels/cpu/ml/maps.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <map>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/number_conversion.h"
#include "core/tensor/sequences.h"
#include "core/tensor/string_elements.h"
#include "core/tensor/tensor_elements.h"
#include "kernels/cpu/ml/key_index.h"
#include "kernels/cpu/text/number_text.h"

namespace sardonyx::cpu {
namespace {

/// Between tensors of one type.
void copy_element(const Tensor& source, int64_t from, Tensor& destination, int64_t to) {
    if (source.type() == ElementType::kString) {
        set_string(destination, to, source.values<std::string>()[from]);
        return;
    }
    const size_t size = element_size(source.type());
    std::memcpy(static_cast<std::byte*>(destination.mutable_data()) + to * size,
                static_cast<const std::byte*>(source.data()) + from * size, size);
}

/// The number that the text starts with, so that "2.5" is the integer 2.
template <typename T>
T leading_number(std::string_view text) {
    const std::string_view digits = text.substr(std::min(text.find_first_not_of(" \t\n+"), text.size()));
    T number = 0;
    const std::from_chars_result result = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    require(result.ec == std::errc(), "'{}' is not a number of type {}", text, type_name(kElementTypeOf<T>));
    return number;
}

/// Between strings and numbers, or from floats to integers.
void convert_element(const Tensor& source, int64_t from, Tensor& destination, int64_t to) {
    if (source.type() == destination.type()) {
        copy_element(source, from, destination, to);
    } else if (destination.type() == ElementType::kString) {
        set_string(destination, to, fixed_point_text(source.values<float>()[from]));
    } else if (destination.type() == ElementType::kFloat32) {
        destination.mutable_values<float>()[to] = leading_number<float>(source.values<std::string>()[from]);
    } else if (source.type() == ElementType::kString) {
        destination.mutable_values<int64_t>()[to] = leading_number<int64_t>(source.values<std::string>()[from]);
    } else {
        destination.mutable_values<int64_t>()[to] = convert_number<int64_t>(source.values<float>()[from]);
    }
}

}  // namespace

Value vectorize_map(const Value& map, const Tensor& vocabulary) {
    const int64_t length = vocabulary.shape()[0];
    const KeyIndex entries(map.map_keys());
    Tensor row(map.map_values().type(), {1, length});
    for (int64_t column = 0; column < length; ++column) {
        const int64_t entry = vocabulary.type() == ElementType::kString
                                  ? entries.find(vocabulary.values<std::string>()[column])
                                  : entries.find(vocabulary.values<int64_t>()[column]);
        if (entry != entries.absent()) {
            copy_element(map.map_values(), entry, row, column);
        }
    }
    return row;
}

Value cast_map(const Value& map, ElementType type, std::optional<int64_t> sparse_length) {
    std::map<int64_t, int64_t> entries;
    const std::vector<int64_t> keys = to_integers(map.map_keys());
    for (int64_t entry = 0; entry < std::ssize(keys); ++entry) {
        entries[keys[entry]] = entry;
    }
    const bool is_sparse = sparse_length.has_value();
    const int64_t length = sparse_length.value_or(std::ssize(entries));
    Tensor row(type, {1, length});
    if (row.type() == ElementType::kString) {
        std::ranges::fill(row.mutable_values<std::string>(), "0");
    }
    int64_t next_column = 0;
    for (const auto& [key, entry] : entries) {
        const int64_t column = is_sparse ? key : next_column++;
        require(column >= 0, "a sparse map cannot have the key {}", key);
        if (column < length) {
            convert_element(map.map_values(), entry, row, column);
        }
    }
    return row;
}

Value zip_rows(const Value& input, const Tensor& keys) {
    const int64_t length = keys.shape()[0];
    const std::span<const int64_t> shape = input.tensor().shape();
    require(shape.size() == 1 || shape.size() == 2, "the input must have one or two axes, not {}", shape.size());
    require(shape.back() == length, "there are {} labels for rows of {}", length, shape.back());

    // The caller may write to what it is given, so that is never the session's own tensor.
    // The rows may be the caller's own input, which it may change later.
    return Sequences::of_maps(keys.clone(), input.tensor().clone());
}

}  // namespace sardonyx::cpu
