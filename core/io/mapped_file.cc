#include "core/io/mapped_file.h"

#include <sys/mman.h>

#include "core/platform/virtual_memory.h"

namespace sardonyx {

MappedFile::MappedFile(const InputFile& file) {
    if (file.size() == 0) {
        return;
    }
    file.with_descriptor([&](int descriptor) {
        void* address = mmap(nullptr, file.size(), PROT_READ, MAP_PRIVATE, descriptor, 0);
        if (address == MAP_FAILED) {
            file.fail_with_errno();
        }
        mapping_ = {address, Unmap{file.size()}};
    });
    bytes_ = {static_cast<std::byte*>(mapping_.get()), file.size()};
}

void MappedFile::Unmap::operator()(void* address) const noexcept {
    munmap(address, size);
}

struct MappedFile::EndLease {
    std::shared_ptr<const MappedFile> file;
    std::span<const std::byte> part;

    void operator()(const void* /*start*/) {
        file->release_pages(part);
        file.reset();
    }
};

bool MappedFile::is_lease(const std::shared_ptr<const void>& owner) {
    return std::get_deleter<EndLease>(owner) != nullptr;
}

void MappedFile::release_leased_pages(const std::shared_ptr<const void>& owner, std::span<const std::byte> part) {
    if (const auto* lease = std::get_deleter<EndLease>(owner)) {
        lease->file->release_pages(part.empty() ? lease->part : part);
    }
}

std::shared_ptr<const void> MappedFile::lease(std::span<const std::byte> part) const {
    return {part.data(), EndLease{shared_from_this(), part}};
}

void MappedFile::release_pages(std::span<const std::byte> part) const {
    // A page shared with a neighbour goes too. It is clean, so the neighbour's reader only faults it in again.
    const auto offset = static_cast<std::size_t>(part.data() - bytes_.data());
    const std::size_t into_page = offset % page_size();
    discard_pages({bytes_.data() + offset - into_page, part.size() + into_page});
}

}  // namespace sardonyx
