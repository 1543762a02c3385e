#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "sardonyx/tensor.h"

namespace sardonyx::ort {

/// Says where memory is. Only the name and the id matter here, and the kinds are kept to be read back.
struct MemoryInfo {
    std::string name = "Cpu";
    int allocator_kind = 0;
    int id = 0;
    int memory_kind = 0;

    static MemoryInfo of(Device device);

    /// Throws for a name that no provider of ours has.
    [[nodiscard]] Device device() const;

    bool operator==(const MemoryInfo&) const = default;
};

/// The ABI's layout, which clients both call and implement.
struct Allocator {
    std::uint32_t version;
    void* (*allocate)(Allocator*, std::size_t size);
    void (*free)(Allocator*, void* memory);
    const MemoryInfo* (*info)(const Allocator*);
    void* (*reserve)(Allocator*, std::size_t size);
    void (*optional_functions[3])();
};

struct ReturnToAllocator {
    Allocator* allocator;

    void operator()(void* memory) const { allocator->free(allocator, memory); }
};

/// Memory that is about to pass to the client, who frees it through the same allocator.
template <typename T>
using ClientArray = std::unique_ptr<T[], ReturnToAllocator>;

/// Null for no bytes. Throws when the allocator fails.
void* allocate_bytes(Allocator& allocator, std::size_t size);

template <typename T>
ClientArray<T> allocate_array(Allocator& allocator, std::size_t count) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): the elements may be pointers.
    return {static_cast<T*>(allocate_bytes(allocator, count * sizeof(T))), {&allocator}};
}

/// A copy that ends in a zero byte.
char* text_for_client(Allocator& allocator, std::string_view text);

/// Writes the text with a zero byte after it, and its size. Without a buffer, it only tells the size.
void copy_to_buffer(const std::string& text, char* buffer, std::size_t& size);

Allocator& default_allocator();

}  // namespace sardonyx::ort
