#include "bindings/ort_api/status.h"

#include <new>

#include "bindings/ort_api/table.h"
#include "sardonyx/error.h"

namespace sardonyx::ort {
namespace {

/// Stands in for a status that there is no memory to make.
Status* out_of_memory() noexcept {
    static Status status{StatusCode::kFail, "out of memory"};
    return &status;
}

Status* new_status(StatusCode code, std::string_view prefix, std::string_view message) noexcept {
    try {
        return new Status{code, std::string(prefix).append(prefix.empty() ? "" : ": ").append(message)};
    } catch (const std::bad_alloc&) {
        return out_of_memory();
    }
}

StatusCode status_code(ErrorCode code) {
    switch (code) {
        case ErrorCode::kInvalidArgument:
            return StatusCode::kInvalidArgument;
        case ErrorCode::kFileError:
            return StatusCode::kNoSuchFile;
        case ErrorCode::kInvalidModel:
            return StatusCode::kInvalidProtobuf;
        case ErrorCode::kNotImplemented:
            return StatusCode::kNotImplemented;
        case ErrorCode::kInternal:
            return StatusCode::kRuntimeException;
        case ErrorCode::kProviderUnavailable:
        case ErrorCode::kProviderFailure:
            return StatusCode::kProviderFailure;
        default:
            return StatusCode::kFail;
    }
}

}  // namespace

Status* status_of_exception(std::string_view function) noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return new_status(status_code(error.code()), function, error.what());
    } catch (const std::bad_alloc&) {
        return out_of_memory();
    } catch (const std::exception& error) {
        return new_status(StatusCode::kRuntimeException, function, error.what());
    }
}

void throw_if_failed(Status* status) {
    if (status == out_of_memory()) {
        throw std::bad_alloc();
    }
    if (const std::unique_ptr<Status> failure{status}) {
        const bool is_callers = failure->code == StatusCode::kInvalidArgument;
        throw Error(is_callers ? ErrorCode::kInvalidArgument : ErrorCode::kProviderFailure, failure->message);
    }
}

void refuse(const std::string& message) {
    throw Error(ErrorCode::kInvalidArgument, message);
}

void refuse_unimplemented(const std::string& what) {
    throw Error(ErrorCode::kNotImplemented, what + " is not implemented in Sardonyx");
}

void define_statuses(Table& api) {
    api.define_plain("CreateStatus", [](StatusCode code, const char* message) {
        return new_status(code, "", message != nullptr ? message : "");
    });
    api.define_plain("GetErrorCode",
                     [](const Status* status) { return status != nullptr ? status->code : StatusCode::kOk; });
    api.define_plain("GetErrorMessage",
                     [](const Status* status) { return status != nullptr ? status->message.c_str() : ""; });
    api.define_plain("ReleaseStatus", [](Status* status) {
        if (status != out_of_memory()) {
            delete status;
        }
    });
}

}  // namespace sardonyx::ort
