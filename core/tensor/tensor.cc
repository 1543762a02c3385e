#include "sardonyx/tensor.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <optional>
#include <vector>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "core/io/file_loader.h"
#include "core/memory/aligned_memory.h"
#include "core/memory/memory_account.h"
#include "core/memory/spare_blocks.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/shape.h"
#include "core/tensor/string_elements.h"
#include "core/tensor/tensor_ownership.h"
#include "core/threading/checkpoint.h"

namespace sardonyx {

struct Tensor::Storage {
    Storage(ElementType element_type, ShapeArgument dims)
        : type(element_type_from_number(static_cast<int64_t>(element_type))),
          shape(dims),
          count(sardonyx::element_count(dims)),
          byte_size(storage_size(type, count)) {}

    ElementType type;
    Shape shape;
    int64_t count;
    size_t byte_size;
    Device device;

    const void* data = nullptr;
    void* mutable_data = nullptr;
    bool writable = false;

    std::optional<MemoryCharge> charge;

    // At most one of these holds the elements.
    AlignedBytes bytes;
    std::optional<SpareBlocks::Loan> loan;
    std::vector<std::string> strings;
    std::shared_ptr<const void> owner;
    std::shared_ptr<FilePart> file_part;

    void allow_writes(void* elements) {
        data = elements;
        mutable_data = elements;
        writable = true;
    }
};

Tensor::Tensor(std::shared_ptr<Storage> storage) noexcept : storage_(std::move(storage)) {}

Tensor::Tensor(ElementType type, ShapeArgument shape) : Tensor(uninitialized(type, shape)) {
    if (type != ElementType::kString) {
        zero_bytes(mutable_data(), byte_size());
    }
}

Tensor Tensor::uninitialized(ElementType type, ShapeArgument shape) {
    return TensorOwnership::uninitialized(type, shape, nullptr);
}

Tensor TensorOwnership::uninitialized(ElementType type, std::span<const int64_t> shape, SpareBlocks* spares) {
    constexpr int64_t kCyclesPerTensor = 500;
    checkpoint(kCyclesPerTensor);  // For the operators that make a sequence of very many.
    auto storage = std::make_shared<Tensor::Storage>(type, shape);
    storage->charge.emplace(checked_add(storage->byte_size, sizeof(Tensor::Storage)), "a tensor");
    if (type == ElementType::kString) {
        try {
            resize_in_stretches(storage->strings, storage->count);
        } catch (const std::bad_alloc&) {
            rethrow_with_context("a string tensor of shape " + to_string(shape));
        }
        storage->allow_writes(storage->strings.data());
    } else if (spares != nullptr && SpareBlocks::suit(storage->byte_size)) {
        storage->allow_writes(storage->loan.emplace(*spares, storage->byte_size).data());
    } else {
        storage->bytes = allocate_aligned(storage->byte_size);
        storage->allow_writes(storage->bytes.get());
    }
    return Tensor(std::move(storage));
}

Tensor TensorOwnership::in_file(ElementType type, std::span<const int64_t> shape, std::shared_ptr<FilePart> part) {
    auto storage = std::make_shared<Tensor::Storage>(type, shape);
    storage->file_part = std::move(part);
    return Tensor(std::move(storage));
}

const std::shared_ptr<FilePart>& TensorOwnership::file_part(const Tensor& tensor) {
    return tensor.storage_->file_part;
}

Tensor Tensor::borrow(ElementType type, ShapeArgument shape, const void* data, size_t byte_size,
                      std::shared_ptr<const void> owner) {
    auto storage = std::make_shared<Storage>(type, shape);
    if (byte_size != storage->byte_size) {
        fail(ErrorCode::kInvalidArgument, "a {} tensor of shape {} takes {} bytes, but {} were given", type_name(type),
             to_string(shape), storage->byte_size, byte_size);
    }
    require(data != nullptr || byte_size == 0, "a tensor cannot borrow a null pointer");
    storage->data = data;
    storage->owner = std::move(owner);
    return Tensor(std::move(storage));
}

Tensor Tensor::borrow(ElementType type, ShapeArgument shape, void* data, size_t byte_size,
                      std::shared_ptr<const void> owner) {
    const Tensor tensor = borrow(type, shape, static_cast<const void*>(data), byte_size, std::move(owner));
    tensor.storage_->allow_writes(data);
    return tensor;
}

Tensor Tensor::borrow(ElementType type, ShapeArgument shape, Device device, void* data, size_t byte_size,
                      std::shared_ptr<const void> owner) {
    const bool on_host = device.kind == Device::Kind::kCpu;
    require(on_host || type != ElementType::kString, "strings cannot lie on a device");
    const Tensor tensor = borrow(type, shape, data, byte_size, std::move(owner));
    tensor.storage_->device = on_host ? Device() : device;
    return tensor;
}

Tensor Tensor::clone() const {
    require_type(type());
    Tensor copy = uninitialized(type(), shape());
    if (type() == ElementType::kString) {
        size_t index = 0;
        for (const std::string& text : values<std::string>()) {
            set_string(copy, index++, text);
        }
    } else if (storage_->file_part != nullptr) {
        storage_->file_part->copy_to(static_cast<std::byte*>(copy.mutable_data()));
    } else {
        copy_bytes(data(), copy.mutable_data(), byte_size());
    }
    return copy;
}

ElementType Tensor::type() const noexcept {
    return storage_->type;
}

std::span<const int64_t> Tensor::shape() const noexcept {
    return storage_->shape;
}

size_t Tensor::element_count() const noexcept {
    return static_cast<size_t>(storage_->count);
}

Device Tensor::device() const noexcept {
    return storage_->device;
}

size_t Tensor::byte_size() const noexcept {
    return storage_->byte_size;
}

const void* Tensor::data() const {
    return storage_->file_part != nullptr ? storage_->file_part->data() : storage_->data;
}

void* Tensor::mutable_data() {
    require(storage_->writable, "this tensor borrows read-only memory: clone it to write");
    return storage_->mutable_data;
}

size_t TensorOwnership::loaned_bytes(const Tensor& tensor) {
    const std::optional<SpareBlocks::Loan>& loan = tensor.storage_->loan;
    return loan ? loan->size() : 0;
}

std::weak_ptr<const void> TensorOwnership::identity(const Tensor& tensor) {
    return tensor.storage_;
}

bool TensorOwnership::is_exclusive(const Tensor& tensor) {
    const Tensor::Storage& storage = *tensor.storage_;
    const bool owns_elements = storage.bytes != nullptr || storage.loan || !storage.strings.empty();
    return tensor.storage_.use_count() == 1 && owns_elements;
}

const std::shared_ptr<const void>& TensorOwnership::owner(const Tensor& tensor) {
    return tensor.storage_->owner;
}

bool TensorOwnership::is_writable(const Tensor& tensor) {
    return tensor.storage_->writable;
}

void TensorOwnership::charge(Tensor& tensor, size_t size, std::string_view purpose) {
    if (std::optional<MemoryCharge>& charge = tensor.storage_->charge) {
        charge->add(size, purpose);
    }
}

void Tensor::require_type(ElementType wanted) const {
    require(device() == Device(), "this tensor lies on a device: copy it to the host to read it");
    require(wanted == type(), "this tensor holds {}, not {}", type_name(type()), type_name(wanted));
}

}  // namespace sardonyx
