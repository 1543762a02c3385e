#include "bindings/ort_api/values.h"

#include <tuple>

#include "bindings/ort_api/device_allocator.h"
#include "bindings/ort_api/table.h"
#include "bindings/ort_api/type_info.h"

namespace sardonyx::ort {
namespace {

std::unique_ptr<ClientValue> for_client(const Value& value) {
    return std::make_unique<ClientValue>(value);
}

/// Throws for a negative size, or one so large that no memory could hold it.
std::size_t byte_size_of(ElementType type, std::span<const std::int64_t> shape) {
    std::int64_t bits = static_cast<std::int64_t>(bit_width(type));
    for (const std::int64_t size : shape) {
        require(size >= 0, "a size is negative");
        require(!__builtin_mul_overflow(bits, size, &bits), "the tensor is too large");
    }
    return (static_cast<std::size_t>(bits) + 7) / 8;
}

/// The buffer may be larger than the tensor.
Tensor borrow(Device device, void* data, std::size_t capacity, std::span<const std::int64_t> shape, ElementType type,
              std::shared_ptr<const void> owner = nullptr) {
    require(type != ElementType::kString, "strings cannot lie in the caller's memory");
    return Tensor::borrow(type, shape, device, data, std::min(capacity, byte_size_of(type, shape)), std::move(owner));
}

std::unique_ptr<ClientValue> create_borrowing(const MemoryInfo& memory, void* data, std::size_t capacity,
                                              const std::int64_t* sizes, std::size_t rank, int type) {
    auto value = for_client(borrow(memory.device(), data, capacity, array_of(sizes, rank), element_type_from(type)));
    value->memory = memory;
    return value;
}

std::unique_ptr<ClientValue> create_owning(Allocator& deleter, void* data, std::size_t capacity,
                                           const std::int64_t* sizes, std::size_t rank, int type) {
    // The memory stays the client's unless all goes well.
    const auto owner = std::make_shared<ClientArray<std::byte>>(nullptr, ReturnToAllocator{&deleter});
    const Device device = given(deleter.info(&deleter))->device();
    auto value = for_client(borrow(device, data, capacity, array_of(sizes, rank), element_type_from(type), owner));
    owner->reset(static_cast<std::byte*>(data));
    return value;
}

std::unique_ptr<ClientValue> create_allocated(Allocator& allocator, const std::int64_t* sizes, std::size_t rank,
                                              int type_number) {
    const ElementType type = element_type_from(type_number);
    if (&allocator == &default_allocator() || type == ElementType::kString) {
        return for_client(Tensor(type, array_of(sizes, rank)));
    }
    if (const DeviceAllocator* device = DeviceAllocator::of(&allocator)) {
        return for_client(device->make_tensor(type, array_of(sizes, rank)));
    }
    const std::size_t size = byte_size_of(type, array_of(sizes, rank));
    ClientArray<std::byte> memory = allocate_array<std::byte>(allocator, size);
    auto value = create_owning(allocator, memory.get(), size, sizes, rank, type_number);
    std::ignore = memory.release();
    return value;
}

/// The client may change or free what it has put into a collection, or taken out.
Value copy_of(const Value& value) {
    return value.kind() == Value::Kind::kTensor ? value.tensor().clone() : value;
}

std::unique_ptr<ClientValue> create_collection(const ClientValue* const* parts, std::size_t count, ValueKind kind) {
    std::vector<Value> copies;
    for (const ClientValue* part : array_of(parts, count)) {
        copies.push_back(copy_of(*given(part)));
    }
    if (kind == ValueKind::kSequence) {
        return for_client(Value::sequence(std::move(copies)));
    }
    require(kind == ValueKind::kMap, "only a sequence or a map can be made of other values");
    require(count == 2, "a map is made of two tensors, its keys and its values");
    return for_client(Value::map(copies[0].tensor(), copies[1].tensor()));
}

std::size_t part_count(const ClientValue& value) {
    return value.kind() == Value::Kind::kMap ? 2 : value.elements().size();
}

std::unique_ptr<ClientValue> part_of(const ClientValue& value, int index, Allocator* /*allocator*/) {
    if (index < 0 || static_cast<std::size_t>(index) >= part_count(value)) {
        refuse("the value has no part " + std::to_string(index));
    }
    if (value.kind() == Value::Kind::kMap) {
        return for_client(copy_of(index == 0 ? value.map_keys() : value.map_values()));
    }
    return for_client(copy_of(value.elements()[index]));
}

void* element_at(const ClientValue& value, const std::int64_t* indices, std::size_t count) {
    Tensor tensor = value.tensor();
    require(bit_width(tensor.type()) >= 8, "strings and elements smaller than a byte have no address");
    require(count == tensor.shape().size(), "there must be one index for each axis");
    std::int64_t position = 0;
    for (std::size_t axis = 0; axis < count; ++axis) {
        require(given(indices)[axis] >= 0 && indices[axis] < tensor.shape()[axis], "an index is out of range");
        position = position * tensor.shape()[axis] + indices[axis];
    }
    return static_cast<std::byte*>(tensor.mutable_data()) + position * (bit_width(tensor.type()) / 8);
}

void describe_in_place(const ClientValue& value, int& type, const std::int64_t*& sizes, std::size_t& rank) {
    type = number_of(value.tensor().type());
    rank = value.tensor().shape().size();
    sizes = rank > 0 ? value.tensor().shape().data() : nullptr;
}

void define_tensor_access(Table& api) {
    api.define<"GetTensorData">([](const ClientValue& value) { return value.tensor().data(); });
    api.define<"GetTensorMutableData">([](const ClientValue& value) { return Tensor(value.tensor()).mutable_data(); });
    api.define<"TensorAt", element_at>();
    api.define<"GetTensorSizeInBytes">([](const ClientValue& value) {
        require(value.tensor().type() != ElementType::kString, "strings have no fixed size");
        return value.tensor().byte_size();
    });
    api.define<"GetTensorMemoryInfo">([](const ClientValue& value) { return &value.memory; });
    api.define<"GetTensorTypeAndShape">(
        [](const ClientValue& value) { return std::make_unique<TensorInfo>(TensorInfo::of(value.tensor())); });
    api.define<"GetTensorElementTypeAndShapeDataReference", describe_in_place>();
}

}  // namespace

std::vector<NamedValue> named_values(const char* const* names, const ClientValue* const* values, std::size_t count) {
    std::vector<NamedValue> pairs;
    pairs.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
        const Value& value = *given(given(values)[index]);
        pairs.push_back({given(given(names)[index]), value});
    }
    return pairs;
}

void define_values(Table& api) {
    api.define<"CreateTensorAsOrtValue", create_allocated>();
    api.define<"CreateTensorWithDataAsOrtValue", create_borrowing>();
    api.define<"CreateTensorWithDataAndDeleterAsOrtValue", create_owning>();
    api.define<"CreateValue", create_collection>();
    api.define_release<ClientValue>("ReleaseValue");

    api.define<"HasValue">([](const ClientValue& value) { return value.kind() != Value::Kind::kNone ? 1 : 0; });
    api.define<"IsTensor">([](const ClientValue& value) { return value.kind() == Value::Kind::kTensor ? 1 : 0; });
    api.define<"IsSparseTensor">([](const ClientValue& /*value*/) { return 0; });
    api.define<"GetValueType">([](const ClientValue& value) { return kind_of(value); });
    api.define<"GetTypeInfo">([](const ClientValue& value) { return std::make_unique<TypeInfo>(TypeInfo::of(value)); });
    api.define<"GetValueCount", part_count>();
    api.define<"GetValue", part_of>();
    define_tensor_access(api);
}

}  // namespace sardonyx::ort
