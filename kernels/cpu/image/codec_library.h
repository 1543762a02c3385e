#pragma once

#include <string_view>

namespace sardonyx::cpu {

/// A shared library of the system, which is loaded when a file first needs it and stays loaded.
class CodecLibrary {
public:
    /// Converts to the type of function pointer that it initialises.
    struct Symbol {
        void* address;

        template <typename Function>
        operator Function*() const {
            return reinterpret_cast<Function*>(address);
        }
    };

    /// Throws `kNotImplemented` with the name of the Debian package that has the file.
    CodecLibrary(const char* file_name, std::string_view package);

    [[nodiscard]] Symbol find(const char* name) const;

private:
    void* handle_;
    std::string_view package_;
};

}  // namespace sardonyx::cpu
