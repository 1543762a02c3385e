#pragma once

#include <gmock/gmock.h>

#include <string>

#include "sardonyx/error.h"

namespace sardonyx {

/// Matches a callable that throws an `Error` with this code and these words in its message.
inline auto fails_with(ErrorCode code, const std::string& words) {
    using testing::Property;
    return testing::Throws<Error>(testing::AllOf(Property("code", &Error::code, code),
                                                 Property("what", &Error::what, testing::HasSubstr(words))));
}

/// The same, for `kInvalidArgument`.
inline auto is_refused_with(const std::string& words) {
    return fails_with(ErrorCode::kInvalidArgument, words);
}

}  // namespace sardonyx
