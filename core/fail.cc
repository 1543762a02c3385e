#include "core/fail.h"

#include <new>

namespace sardonyx {

void throw_formatted(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
    throw Error(code, fmt::vformat(format, arguments));
}

void rethrow_with_context(const std::string& context) {
    const std::string prefix = context.empty() ? "" : context + ": ";
    try {
        throw;
    } catch (const Error& error) {
        throw Error(error.code(), prefix + error.what());
    } catch (const std::bad_alloc&) {
        throw Error(ErrorCode::kOutOfMemory, prefix + "out of memory");
    } catch (const std::exception& error) {
        throw Error(ErrorCode::kInternal, prefix + error.what());
    }
}

}  // namespace sardonyx
