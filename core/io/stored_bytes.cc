#include "core/io/stored_bytes.h"

#include <algorithm>
#include <utility>

#include "core/io/file_kinds.h"
#include "core/io/file_loader.h"
#include "core/io/mapped_file.h"
#include "core/tensor/tensor_ownership.h"

namespace sardonyx {

/// A recent stretch of the file. Parsing makes many small reads side by side, and a system call for each would be slow.
struct StoredBytes::Window {
    static constexpr size_t kSize = size_t{16} << 10;

    size_t start = 0;
    std::vector<std::byte> bytes;

    Bytes read(const InputFile& file, size_t offset, size_t size) {
        if (offset < start || offset + size > start + bytes.size()) {
            std::vector<std::byte> next = std::exchange(bytes, {});
            next.resize(std::min(kSize, file.size() - offset));
            file.read(offset, next);
            bytes = std::move(next);
            start = offset;
        }
        return Bytes(bytes).subspan(offset - start, size);
    }
};

StoredBytes::StoredBytes(const std::shared_ptr<FileLoader>& loader, const std::filesystem::path& path, bool is_mapped) {
    loader_ = loader;
    file_ = &loader->open(path);
    size_ = file_->size();
    if (is_mapped) {
        mapping_ = std::make_shared<MappedFile>(*file_);
        memory_ = mapping_->bytes();
    } else {
        window_ = std::make_shared<Window>();
    }
}

StoredBytes StoredBytes::part(size_t offset, size_t size) const {
    StoredBytes result = *this;
    result.size_ = size;
    result.offset_ += offset;
    if (is_in_memory()) {
        result.memory_ = memory_.subspan(offset, size);
    }
    return result;
}

void StoredBytes::mark_as_used() const {
    if (file_ != nullptr) {
        file_->mark_as_used(offset_, size_);
    }
}

Bytes StoredBytes::read(std::vector<std::byte>& buffer) const {
    if (is_in_memory()) {
        return memory_;
    }
    buffer.resize(std::max(buffer.size(), size_));
    copy_to(buffer.data());
    return Bytes(buffer).first(size_);
}

void StoredBytes::copy_to(std::byte* target) const {
    if (is_in_memory()) {
        std::ranges::copy(memory_, target);
    } else if (size_ > Window::kSize / 4) {
        file_->read(offset_, {target, size_});
    } else if (size_ > 0) {
        std::ranges::copy(window_->read(*file_, offset_, size_), target);
    }
}

Tensor StoredBytes::to_tensor(ElementType type, std::span<const int64_t> shape) const {
    // A smaller tensor is not worth keeping track of, and in a mapping it shares its pages with others.
    constexpr size_t kSmallestBorrowed = 16384;
    if (size_ < kSmallestBorrowed) {
        Tensor copy = Tensor::uninitialized(type, shape);
        copy_to(static_cast<std::byte*>(copy.mutable_data()));
        return copy;
    }
    if (is_in_memory()) {
        return Tensor::borrow(type, shape, memory_.data(), size_, mapping_ ? mapping_->lease(memory_) : nullptr);
    }
    return TensorOwnership::in_file(type, shape, std::make_shared<FilePart>(loader_, *file_, offset_, size_));
}

std::string_view StoredBytes::mistaken_kind() const {
    constexpr size_t kEnoughToTell = 4096;
    std::vector<std::byte> buffer;
    return mistaken_file_kind(part(0, std::min(size_, kEnoughToTell)).read(buffer));
}

}  // namespace sardonyx
