#pragma once

#include <string>
#include <string_view>

namespace sardonyx::ort {

/// The numbers are the ABI's, as is the width.
enum class StatusCode : int {  // NOLINT(performance-enum-size)
    kOk = 0,
    kFail = 1,
    kInvalidArgument = 2,
    kNoSuchFile = 3,
    kRuntimeException = 6,
    kInvalidProtobuf = 7,
    kNotImplemented = 9,
    kProviderFailure = 11,
};

/// A failure, which the client releases. Success is a null pointer.
struct Status {
    StatusCode code;
    std::string message;
};

/// Called in a handler, for what the named function threw.
Status* status_of_exception(std::string_view function) noexcept;

/// Takes over what a client's function returned, and throws if that is a failure.
void throw_if_failed(Status* status);

/// Throws `kInvalidArgument`.
[[noreturn]] void refuse(const std::string& message);

inline void require(bool condition, const char* message) {
    if (!condition) {
        refuse(message);
    }
}

/// Throws `kNotImplemented`, for a part of the API that is named by `what`.
[[noreturn]] void refuse_unimplemented(const std::string& what);

}  // namespace sardonyx::ort
