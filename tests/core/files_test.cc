#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <string>
#include <thread>

#include "core/io/atomic_file.h"
#include "core/io/digest.h"
#include "core/io/file_loader.h"
#include "core/io/mapped_file.h"
#include "core/platform/cpu_features.h"
#include "tests/core/error_matcher.h"

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

std::string text_of(std::span<const std::byte> bytes) {
    return std::string(std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
}

std::string contents_of(const fs::path& path) {
    return text_of(MappedFile(InputFile(path)).bytes());
}

/// While it lives, writes fail as they do on a full disk.
class FileSizeLimit {
public:
    explicit FileSizeLimit(rlim_t size) : earlier_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
        getrlimit(RLIMIT_FSIZE, &earlier_limit_);
        const rlimit limit{.rlim_cur = size, .rlim_max = earlier_limit_.rlim_max};
        setrlimit(RLIMIT_FSIZE, &limit);
    }

    ~FileSizeLimit() {
        setrlimit(RLIMIT_FSIZE, &earlier_limit_);
        std::signal(SIGXFSZ, earlier_handler_);
    }

private:
    void (*earlier_handler_)(int);
    rlimit earlier_limit_{};
};

class Files : public testing::Test {
protected:
    void SetUp() override {
        std::string pattern = testing::TempDir() + "sardonyx-XXXXXX";
        ASSERT_NE(mkdtemp(pattern.data()), nullptr);
        folder_ = pattern;
        file_ = folder_ / "file";
    }

    void TearDown() override { fs::remove_all(folder_); }

    [[nodiscard]] std::ptrdiff_t entry_count() const { return std::distance(fs::directory_iterator(folder_), {}); }

    fs::path folder_;
    fs::path file_;
};

TEST_F(Files, WritingCreatesAndReplacesAndLeavesNothingElse) {
    for (const std::string contents : {"the first", "second", ""}) {
        write_file_atomically(file_, contents);
        EXPECT_EQ(contents_of(file_), contents);
        EXPECT_EQ(entry_count(), 1);
    }
}

TEST_F(Files, ReplacingKeepsPermissionsAndLinks) {
    write_file_atomically(file_, "old");
    fs::permissions(file_, fs::perms::owner_read | fs::perms::owner_write);
    fs::create_symlink("file", folder_ / "link");

    write_file_atomically(folder_ / "link", "new");
    EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
    EXPECT_EQ(contents_of(file_), "new");
    EXPECT_EQ(fs::status(file_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Files, AFailedWriteLeavesTheEarlierFileWhole) {
    write_file_atomically(file_, "old");
    const auto write_beyond_the_limit = [&] {
        const FileSizeLimit limit(100);
        write_file_atomically(file_, std::string(1000, 'x'));
    };
    EXPECT_THAT(write_beyond_the_limit, fails_with(ErrorCode::kFileError, file_.string()));
    EXPECT_EQ(contents_of(file_), "old");
    EXPECT_EQ(entry_count(), 1);
}

TEST_F(Files, FilesThatArePublishedTogetherAreTakenBackIfOneFails) {
    write_file_atomically(file_, "old");
    {
        AtomicFile replacing(file_);
        AtomicFile created(folder_ / "created");
        AtomicFile blocked(folder_ / "blocked");
        AtomicFile last(folder_ / "last");
        replacing.write("new");
        fs::create_directory(folder_ / "blocked");
        const std::array files{&replacing, &created, &blocked, &last};
        EXPECT_THAT([&] { AtomicFile::publish_together(files, {&file_, 1}); },
                    fails_with(ErrorCode::kFileError, "blocked"));
    }
    EXPECT_EQ(contents_of(file_), "old");
    EXPECT_EQ(entry_count(), 2);
}

TEST_F(Files, PublishingTogetherLeavesOnlyTheNewFiles) {
    const fs::path outdated = folder_ / "outdated";
    write_file_atomically(file_, "old");
    write_file_atomically(outdated, "old");
    AtomicFile replacing(file_);
    AtomicFile created(folder_ / "created");
    replacing.write("new");
    AtomicFile::publish_together(std::array{&replacing, &created}, {&outdated, 1});
    EXPECT_EQ(contents_of(file_), "new");
    EXPECT_FALSE(fs::exists(outdated));
    EXPECT_EQ(entry_count(), 2);
}

TEST_F(Files, AProcessThatDiesWhileItWritesLeavesNothing) {
    const bool has_nameless_files = FileDescriptor(open(folder_.c_str(), O_WRONLY | O_TMPFILE, S_IRWXU)).is_open();
    write_file_atomically(file_, "old");
    const pid_t child = fork();
    if (child == 0) {
        AtomicFile file(file_);
        file.write("new");
        if (!has_nameless_files) {
            abandon_drafts();
        }
        _exit(0);
    }
    ASSERT_EQ(waitpid(child, nullptr, 0), child);
    EXPECT_EQ(contents_of(file_), "old");
    EXPECT_EQ(entry_count(), 1);
}

TEST_F(Files, ErrorsNameTheCause) {
    const fs::path pipe = folder_ / "pipe";
    ASSERT_EQ(mkfifo(pipe.c_str(), S_IRWXU), 0);
    const std::vector<std::pair<fs::path, std::string>> paths_and_causes{
        {folder_ / "absent" / "file", "No such file"},
        {folder_, "a folder"},
        {pipe, "not a regular file"},
    };
    for (const auto& entry : paths_and_causes) {
        EXPECT_THAT([&] { contents_of(entry.first); }, fails_with(ErrorCode::kFileError, entry.second));
        EXPECT_THAT([&] { write_file_atomically(entry.first, "x"); }, fails_with(ErrorCode::kFileError, entry.second));
    }
}

TEST_F(Files, APartIsReadAgainAfterItsReleaseUnlessTheFileHasChanged) {
    write_file_atomically(file_, "first second");
    const auto loader = std::make_shared<FileLoader>();
    FilePart part(loader, loader->open(file_), 6, 6);
    EXPECT_EQ(text_of({part.data(), 6}), "second");
    part.release();
    EXPECT_EQ(text_of({part.data(), 6}), "second");
    part.release();
    fs::resize_file(file_, 8);
    EXPECT_THAT([&] { part.data(); }, fails_with(ErrorCode::kFileError, "changed while it was being read"));
}

TEST_F(Files, APartThatOutlivesItsLoadNoLongerNeedsTheFile) {
    write_file_atomically(file_, "first second");
    const auto loader = std::make_shared<FileLoader>();
    FilePart part(loader, loader->open(file_), 0, 5);
    loader->finish();
    fs::resize_file(file_, 0);
    part.release();
    EXPECT_EQ(text_of({part.data(), 5}), "first");
}

TEST_F(Files, OpeningWaitsForAWriteThatHasMovedTheDatesAlready) {
    constexpr std::size_t kSize = std::size_t{32} << 20;
    write_file_atomically(file_, std::string(kSize, 'a'));
    fs::last_write_time(file_, fs::last_write_time(file_) - std::chrono::hours(1));
    const fs::file_time_type before = fs::last_write_time(file_);
    const FileDescriptor output(open(file_.c_str(), O_WRONLY));
    ASSERT_TRUE(output.is_open());
    const std::string contents(kSize, 'b');
    const std::jthread writer([&] { EXPECT_EQ(write(output.number(), contents.data(), kSize), std::ssize(contents)); });
    while (fs::last_write_time(file_) == before) {
        std::this_thread::yield();
    }
    std::array<std::byte, 1> last{};
    InputFile(file_).read(kSize - 1, last);
    EXPECT_EQ(text_of(last), "b");
}

TEST_F(Files, TheDigestDependsOnTheUsedBytesAndNotOnHowTheyAreRead) {
    constexpr std::size_t kUnused = 65536;
    std::mt19937 random(1);
    std::string contents(1'000'003, 'x');
    std::ranges::generate(contents, [&] { return static_cast<char>(random()); });
    const auto digest_after = [&](int reads) {
        write_file_atomically(file_, contents);
        const InputFile file(file_, true);
        file.mark_as_used(kUnused, contents.size() - kUnused);
        for (int count = 0; count < reads; ++count) {
            const std::size_t offset = random() % contents.size();
            std::vector<std::byte> bytes(std::min<std::size_t>(random() % 400'000, contents.size() - offset));
            file.read(offset, bytes);
        }
        return file.digest();
    };
    const std::uint64_t expected = digest_after(0);
    ++contents[kUnused - 1];
    for (const int reads : {1, 3, 30}) {
        EXPECT_EQ(digest_after(reads), expected);
    }
    for (const std::size_t position : {kUnused, contents.size() / 2, contents.size() - 1}) {
        ++contents[position];
        EXPECT_NE(digest_after(3), expected);
        --contents[position];
    }
    const std::span<char> moved = std::span(contents).subspan(kUnused, 2 * kUnused);
    std::ranges::rotate(moved, moved.begin() + kUnused);
    EXPECT_NE(digest_after(3), expected);
}

TEST(Digest, IsXxh3HoweverTheBytesAreCut) {
    EXPECT_EQ(Digest().value(), 0x2d06800538d394c2U);
    const std::string text(1000, 'x');
    const std::span<const std::byte> bytes = std::as_bytes(std::span(text));
    Digest whole;
    whole.add(bytes);
    Digest parts;
    parts.add(bytes.first(300));
    EXPECT_NE(parts.value(), whole.value());
    parts.add(bytes.subspan(300));
    EXPECT_EQ(parts.value(), whole.value());
    EXPECT_EQ(digest_of(bytes), whole.value());
    if (supported_instruction_set() >= InstructionSet::kAvx2) {
        EXPECT_EQ(digest_with_avx2(bytes.data(), bytes.size()), whole.value());
    }
}

TEST_F(Files, ALeaseKeepsTheMappingAliveAndEndsWithoutHarmingItsNeighbour) {
    write_file_atomically(file_, std::string(5000, 'a') + std::string(5000, 'b'));
    auto mapping = std::make_shared<MappedFile>(InputFile(file_));
    const std::weak_ptr<MappedFile> observer = mapping;
    const std::span<const std::byte> second_half = mapping->bytes().subspan(5000);
    std::shared_ptr<const void> first_lease = mapping->lease(mapping->bytes().first(5000));
    std::shared_ptr<const void> second_lease = mapping->lease(second_half);

    mapping.reset();
    first_lease.reset();
    EXPECT_EQ(text_of(second_half), std::string(5000, 'b'));
    second_lease.reset();
    EXPECT_TRUE(observer.expired());
}

}  // namespace
}  // namespace sardonyx
