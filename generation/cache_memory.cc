#include "generation/cache_memory.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/checked_arithmetic.h"
#include "core/memory/aligned_memory.h"
#include "kernels/common/paged_attention.h"

namespace sardonyx::generation {

int64_t bucket_of(int64_t count) {
    const auto power = static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(count)));
    return count <= power / 4 * 3 ? power / 4 * 3 : power;
}

int64_t capacity_for(int64_t length) {
    return bucket_of(ceil_divide(length, kPageTokens)) * kPageTokens;
}

int64_t first_page_seen(const PageGroup& group, int64_t position) {
    return std::max<int64_t>(position - group.behind, 0) / kPageTokens;
}

size_t CacheMemory::carried_bytes(int64_t length) const {
    size_t bytes = 0;
    for (const CarriedCache& cache : layout_.carried) {
        Shape shape = cache.empty_shape;
        std::ranges::replace(shape, 0, capacity_for(length));
        bytes = checked_add(bytes, storage_size(cache.type, element_count(shape)));
    }
    return bytes;
}

size_t CacheMemory::bytes_for(int64_t length, int64_t chunk) const {
    size_t bytes = carried_bytes(length);
    for (const PageGroup& group : layout_.page_groups) {
        // A window straddles one more page, and keeps another so that a text can be rewound a little.
        const int64_t pages =
            std::min(ceil_divide(length, kPageTokens), ceil_divide(group.behind + chunk, kPageTokens) + 2);
        bytes = checked_add(bytes, checked_multiply(static_cast<size_t>(pages), group.page_bytes));
    }
    return bytes;
}

CacheMemory::Charge CacheMemory::charge(size_t bytes) {
    used_ += bytes;
    return {this, [bytes](CacheMemory* memory) { memory->used_ -= bytes; }};
}

std::shared_ptr<Tensor> CacheMemory::make_page(size_t bytes, const Tensor* original) {
    const Shape shape{static_cast<int64_t>(bytes)};
    const auto on_host = [&] {
        const auto pages = std::make_shared<Pages>(bytes);
        return Tensor::borrow(ElementType::kUInt8, shape, static_cast<void*>(pages->bytes().data()), bytes, pages);
    };
    const auto charged = std::make_shared<std::pair<Tensor, Charge>>(
        device_ != nullptr ? device_->make_tensor(ElementType::kUInt8, shape) : on_host(), charge(bytes));
    Tensor& page = charged->first;
    if (original != nullptr && device_ != nullptr) {
        device_->copy(*original, page);
    } else if (original != nullptr) {
        std::memcpy(page.mutable_data(), original->data(), bytes);
    }
    return {charged, &page};
}

}  // namespace sardonyx::generation
