#include "graph/onnx/format/tensor_codec.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/packed_codes.h"
#include "core/tensor/shape.h"
#include "core/tensor/tensor_elements.h"
#include "core/tensor/truth_values.h"

namespace sardonyx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX files are little-endian");

Tensor from_raw_bytes(ElementType type, const Shape& shape, const StoredBytes& stored) {
    const size_t needed = storage_size(type, element_count(shape));
    if (stored.size() != needed) {
        fail(ErrorCode::kInvalidModel, "it has {} bytes of data, but {}{} needs {}", stored.size(), type_name(type),
             to_string(shape), needed);
    }
    const Tensor tensor = stored.to_tensor(type, shape);
    if (type != ElementType::kBool) {
        return tensor;
    }
    const Bytes bytes(static_cast<const std::byte*>(tensor.data()), needed);
    const bool has_stray_bytes = std::ranges::any_of(bytes, [](std::byte byte) { return byte > std::byte{1}; });
    return has_stray_bytes ? truth_values(shape, bytes) : tensor;
}

void require_entry_count(size_t count, size_t needed, ElementType type, const Shape& shape) {
    if (count != needed) {
        fail(ErrorCode::kInvalidModel, "it has {} values, but {}{} needs {}", count, type_name(type), to_string(shape),
             needed);
    }
}

/// Each entry of `field` holds `entry_size` bytes of the tensor in its low bytes.
template <typename Field>
Tensor from_entries(ElementType type, const Shape& shape, const Field& field, size_t entry_size) {
    require_entry_count(field.size(), storage_size(type, element_count(shape)) / entry_size, type, shape);
    if (type == ElementType::kBool) {
        return truth_values(shape, field);
    }
    Tensor tensor = Tensor::uninitialized(type, shape);
    auto* next = static_cast<std::byte*>(tensor.mutable_data());
    for (const auto& entry : field) {
        std::memcpy(next, &entry, entry_size);
        next += entry_size;
    }
    return tensor;
}

/// Unlike the other narrow types, those of 6 bits have an entry for each element.
Tensor from_unpacked_codes(ElementType type, const Shape& shape, const proto::Tensor& message) {
    require_entry_count(message.int32_data_size(), element_count(shape), type, shape);
    Tensor tensor(type, shape);
    auto* bytes = static_cast<std::uint8_t*>(tensor.mutable_data());
    for (int index = 0; index < message.int32_data_size(); ++index) {
        write_code(bytes, index, static_cast<int64_t>(bit_width(type)), message.int32_data(index));
    }
    return tensor;
}

Tensor from_typed_fields(ElementType type, const Shape& shape, const proto::Tensor& message) {
    switch (type) {
        case ElementType::kFloat32:
        case ElementType::kComplex64:
            return from_entries(type, shape, message.float_data(), sizeof(float));
        case ElementType::kFloat64:
        case ElementType::kComplex128:
            return from_entries(type, shape, message.double_data(), sizeof(double));
        case ElementType::kInt64:
            return from_entries(type, shape, message.int64_data(), sizeof(int64_t));
        case ElementType::kUInt32:
        case ElementType::kUInt64:
            return from_entries(type, shape, message.uint64_data(), element_size(type));
        case ElementType::kFloat6E2M3:
        case ElementType::kFloat6E3M2:
            return from_unpacked_codes(type, shape, message);
        default:
            return from_entries(type, shape, message.int32_data(), std::max<size_t>(bit_width(type) / 8, 1));
    }
}

Tensor from_strings(const Shape& shape, const proto::Tensor& message) {
    if (message.string_data_size() != element_count(shape)) {
        fail(ErrorCode::kInvalidModel, "it has {} strings, but the shape {}", message.string_data_size(),
             to_string(shape));
    }
    Tensor tensor(ElementType::kString, shape);
    std::ranges::copy(message.string_data(), tensor.mutable_values<std::string>().begin());
    return tensor;
}

Tensor decode(const proto::Tensor& message, const std::optional<StoredBytes>& raw_data, ExternalData& external_data) {
    try {
        const ElementType type = element_type_from_number(message.data_type());
        Shape shape;
        shape.append(message.dims());
        if (type == ElementType::kString) {
            return from_strings(shape, message);
        }
        if (message.data_location() == kExternalLocation) {
            return from_raw_bytes(type, shape, external_data.find(message, storage_size(type, element_count(shape))));
        }
        return raw_data ? from_raw_bytes(type, shape, *raw_data) : from_typed_fields(type, shape, message);
    } catch (...) {
        rethrow_with_context(message.name().empty() ? "a tensor" : fmt::format("tensor '{}'", message.name()));
    }
}

/// The row-major position of each value of a sparse tensor, which lists either positions or coordinates.
std::vector<int64_t> sparse_positions(const Tensor& indices, const Shape& shape, size_t count) {
    const std::vector<int64_t> listed = to_integers(indices);
    const Shape axes = indices.shape().size() == 1 ? Shape{element_count(shape)} : shape;
    require(listed.size() == count * axes.size(), "it has {} indices for {} values", listed.size(), count);
    std::vector<int64_t> positions(count);
    for (size_t index = 0; index < listed.size(); ++index) {
        const int64_t size = axes[index % axes.size()];
        require(listed[index] >= 0 && listed[index] < size, "index {} is out of range", listed[index]);
        int64_t& position = positions[index / axes.size()];
        position = position * size + listed[index];
    }
    return positions;
}

}  // namespace

Tensor decode_tensor(const proto::Tensor& message, ExternalData& external_data) {
    if (!message.has_raw_data()) {
        return decode(message, std::nullopt, external_data);
    }
    return decode(message, StoredBytes{std::as_bytes(std::span(message.raw_data()))}, external_data).clone();
}

NamedTensor decode_tensor(const StoredBytes& serialised, ExternalData& external_data) {
    proto::Tensor message;
    const std::vector<StoredBytes> values = parse_except(serialised, proto::Tensor::kRawDataFieldNumber, message);
    std::optional<StoredBytes> raw_data;
    if (!values.empty()) {
        raw_data = values.back();
    }
    return {message.name(), decode(message, raw_data, external_data)};
}

Tensor decode_sparse_tensor(const proto::SparseTensor& message, ExternalData& external_data) {
    const Tensor values = decode_tensor(message.values(), external_data);
    try {
        require(is_computable(values.type()), "its elements cannot be of type {}", type_name(values.type()));
        Shape shape;
        shape.append(message.dims());
        Tensor dense(values.type(), shape);
        const size_t size = element_size(values.type());
        const auto* next = static_cast<const std::byte*>(values.data());
        const Tensor indices = decode_tensor(message.indices(), external_data);
        for (const int64_t position : sparse_positions(indices, shape, values.element_count())) {
            std::memcpy(static_cast<std::byte*>(dense.mutable_data()) + position * size, next, size);
            next += size;
        }
        return dense;
    } catch (...) {
        rethrow_with_context(fmt::format("sparse tensor '{}'", message.values().name()));
    }
}

std::map<std::string, Tensor> decode_initializers(const proto::Graph& graph, ExternalData& external_data) {
    std::map<std::string, Tensor> initializers;
    for (const proto::Tensor& dense : graph.initializer()) {
        initializers.insert_or_assign(dense.name(), decode_tensor(dense, external_data));
    }
    for (const proto::SparseTensor& sparse : graph.sparse_initializer()) {
        initializers.insert_or_assign(sparse.values().name(), decode_sparse_tensor(sparse, external_data));
    }
    return initializers;
}

proto::Tensor encode_tensor(const Tensor& tensor) {
    proto::Tensor message;
    message.set_data_type(static_cast<int>(tensor.type()));
    message.mutable_dims()->Add(tensor.shape().begin(), tensor.shape().end());
    if (tensor.type() == ElementType::kString) {
        for (const std::string& element : tensor.values<std::string>()) {
            message.add_string_data(element);
        }
    } else {
        message.set_raw_data(tensor.data(), tensor.byte_size());
    }
    return message;
}

}  // namespace sardonyx
