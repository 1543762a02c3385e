#pragma once

#include <string_view>

#include "core/io/input_file.h"

namespace sardonyx {

/// Whether the file is a 64-bit ELF library that exports `name`. Nothing is loaded, so none of the library's code
/// runs and its dependencies need not exist.
bool exports_symbol(const InputFile& library, std::string_view name);

}  // namespace sardonyx
