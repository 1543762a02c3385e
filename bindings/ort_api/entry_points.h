#pragma once

#include "sardonyx/export.h"

// What libsardonyx_ort.so exports for the drop-in. The pointers are the ABI's.

extern "C" {

SARDONYX_API const void* sardonyx_ort_api_base();

/// Serves the functions that are older than the table. `argument` is a device's number or a flag, as `provider` has it.
SARDONYX_API void* sardonyx_ort_append_provider(void* options, const char* provider, int argument);
}
