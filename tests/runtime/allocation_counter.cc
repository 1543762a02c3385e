#include "tests/runtime/allocation_counter.h"

#include <sys/types.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

using std::align_val_t;
using std::nothrow_t;
using std::size_t;

namespace {

std::atomic<size_t> total_count;
std::atomic<size_t> total_bytes;

void record(size_t size) {
    ++total_count;
    total_bytes += size;
}

void* allocate(size_t size, align_val_t alignment = {}) noexcept {
    record(size);
    void* memory = nullptr;
    const size_t boundary = std::max(static_cast<size_t>(alignment), alignof(std::max_align_t));
    return posix_memalign(&memory, boundary, std::max<size_t>(size, 1)) == 0 ? memory : nullptr;
}

void* or_throw(void* memory) {
    if (memory == nullptr) {
        throw std::bad_alloc();
    }
    return memory;
}

}  // namespace

sardonyx::Allocations sardonyx::allocations_during(FunctionRef<void()> action) {
    const Allocations before{total_count, total_bytes};
    action();
    return {total_count - before.count, total_bytes - before.bytes};
}

// The linker sends calls here. Eigen takes its memory from malloc, and the arena its pages from mmap.

void* real_malloc(size_t size) asm("__real_malloc");
void* counted_malloc(size_t size) asm("__wrap_malloc");
void* real_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) asm("__real_mmap");
void* counted_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) asm("__wrap_mmap");

void* counted_malloc(size_t size) {
    record(size);
    return real_malloc(size);
}

void* counted_mmap(void* address, size_t size, int protection, int flags, int file, off_t offset) {
    record(size);
    return real_mmap(address, size, protection, flags, file, offset);
}

// Every form is replaced, because those of the sanitizers do not forward to one another as the standard ones do.
// clang-format off
void* operator new(size_t size) { return or_throw(allocate(size)); }
void* operator new[](size_t size) { return or_throw(allocate(size)); }
void* operator new(size_t size, align_val_t align) { return or_throw(allocate(size, align)); }
void* operator new[](size_t size, align_val_t align) { return or_throw(allocate(size, align)); }
void* operator new(size_t size, const nothrow_t&) noexcept { return allocate(size); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return allocate(size); }
void* operator new(size_t size, align_val_t align, const nothrow_t&) noexcept { return allocate(size, align); }
void* operator new[](size_t size, align_val_t align, const nothrow_t&) noexcept { return allocate(size, align); }

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t, align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, const nothrow_t&) noexcept { std::free(memory); }
void operator delete[](void* memory, const nothrow_t&) noexcept { std::free(memory); }
void operator delete(void* memory, align_val_t, const nothrow_t&) noexcept { std::free(memory); }
void operator delete[](void* memory, align_val_t, const nothrow_t&) noexcept { std::free(memory); }
// clang-format on
