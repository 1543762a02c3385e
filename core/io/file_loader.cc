#include "core/io/file_loader.h"

#include <algorithm>
#include <cstring>
#include <ranges>

#include "core/rounding.h"
#include "core/threading/thread_pool.h"

namespace sardonyx {
namespace {

/// A model may have a file for each tensor, and more of them than a process may hold open.
constexpr std::size_t kMostOpenFiles = 32;

/// The heap reuses the memory of smaller parts by itself.
constexpr std::size_t kLeastPagedPart = std::size_t{256} << 10;

}  // namespace

const InputFile& FileLoader::open(const std::filesystem::path& path) {
    InputFile& file = files_.emplace_back(path, hashing_ != Hashing::kNever);
    if (files_.size() > kMostOpenFiles) {
        file.close();
    }
    return file;
}

void FileLoader::require_unchanged() const {
    std::ranges::for_each(files_, &InputFile::require_unchanged);
}

void FileLoader::finish() {
    while (!unread_.empty()) {
        unread_.begin()->second->data();
    }
    is_finished_ = true;
    spare_.reset();
    if (hashing_ == Hashing::kAtLoad) {
        for (const InputFile& file : files_) {
            file.digest(pool_.get());
        }
    }
    pool_.reset();
    std::ranges::for_each(files_, &InputFile::close);
}

void FileLoader::read(const InputFile& file, std::size_t offset, std::span<std::byte> target) const {
    constexpr std::size_t kBlockSize = std::size_t{256} << 10;
    constexpr std::int64_t kCyclesPerBlock = kBlockSize / 4;
    if (pool_ == nullptr) {
        file.read(offset, target);
        return;
    }
    const auto blocks = static_cast<std::int64_t>(ceil_divide(target.size(), kBlockSize));
    pool_->parallel_for(blocks, kCyclesPerBlock, [&](WorkRange range) {
        const std::size_t start = range.begin * kBlockSize;
        const std::size_t end = std::min(range.end * kBlockSize, target.size());
        file.read(offset + start, target.subspan(start, end - start));
    });
}

Pages FileLoader::take_pages(std::size_t size) {
    std::optional<Pages> spare = std::exchange(spare_, std::nullopt);
    if (!spare) {
        return Pages(size);
    }
    if (spare->bytes().size() >= size) {
        return std::move(*spare);
    }
    spare.reset();
    // A network's weights often grow with its depth, and new pages for each size would be slow.
    constexpr std::size_t kMostRoom = std::size_t{8} << 20;
    return Pages(std::max(size, std::min(unread_.rbegin()->first, kMostRoom)));
}

void FileLoader::keep_as_spare(Pages pages, const FilePart& from) {
    if (!spare_ || spare_->bytes().size() < pages.bytes().size()) {
        spare_ = std::move(pages);
    }
    trim_spare(from);
}

/// The spare holds no more than a part that is still to come will take anyway, so it does not raise the peak.
void FileLoader::trim_spare(const FilePart& done) {
    const auto largest_first = unread_ | std::views::reverse;
    const auto next = std::ranges::find_if(largest_first, [&](const auto& entry) { return entry.second != &done; });
    if (next == largest_first.end()) {
        spare_.reset();
    } else if (spare_ && spare_->bytes().size() > next->first) {
        Pages::discard(spare_->bytes().subspan(next->first));
    }
}

FilePart::FilePart(std::shared_ptr<FileLoader> loader, const InputFile& file, std::size_t offset, std::size_t size)
    : loader_(std::move(loader)), file_(file), offset_(offset), size_(size) {
    const std::lock_guard lock(loader_->mutex_);
    loader_->unread_.emplace(size_, this);
}

FilePart::~FilePart() {
    const std::lock_guard lock(loader_->mutex_);
    loader_->unread_.erase({size_, this});
    if (large_) {
        loader_->keep_as_spare(std::move(*large_), *this);
    }
}

const std::byte* FilePart::data() {
    if (const std::byte* known = data_) {
        return known;
    }
    const std::lock_guard lock(loader_->mutex_);
    if (data_ == nullptr) {
        if (size_ < kLeastPagedPart) {
            small_ = allocate_aligned(size_);
        } else {
            large_ = loader_->take_pages(size_);
        }
        std::byte* memory = large_ ? large_->bytes().data() : small_.get();
        loader_->read(file_, offset_, {memory, size_});
        loader_->unread_.erase({size_, this});
        data_ = memory;
    }
    return data_;
}

void FilePart::release() {
    const std::lock_guard lock(loader_->mutex_);
    if (loader_->is_finished_) {
        return;
    }
    loader_->unread_.emplace(size_, this);
    data_ = nullptr;
    small_.reset();
    if (large_) {
        loader_->keep_as_spare(*std::exchange(large_, std::nullopt), *this);
    }
}

void FilePart::copy_to(std::byte* target) {
    if (const std::byte* known = data_) {
        std::memcpy(target, known, size_);
        return;
    }
    const std::lock_guard lock(loader_->mutex_);
    loader_->trim_spare(*this);
    loader_->read(file_, offset_, {target, size_});
}

void FilePart::read_in_blocks(BlockConsumer consume) {
    if (const std::byte* known = data_) {
        consume({known, size_});
    } else {
        file_.read_in_blocks(offset_, size_, consume);
    }
}

}  // namespace sardonyx
