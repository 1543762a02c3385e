#pragma once

#include <unistd.h>

namespace sardonyx {

/// Closes an open file on destruction.
class FileDescriptor {
public:
    /// Takes the result of `open`, which is negative after a failure.
    explicit FileDescriptor(int number) : number_(number) {}
    FileDescriptor(const FileDescriptor&) = delete;
    FileDescriptor& operator=(const FileDescriptor&) = delete;

    ~FileDescriptor() {
        if (is_open()) {
            close(number_);
        }
    }

    [[nodiscard]] bool is_open() const { return number_ >= 0; }
    [[nodiscard]] int number() const { return number_; }

private:
    int number_;
};

}  // namespace sardonyx
