// Loading a library of operators that was built for ONNX Runtime.

#include <dlfcn.h>

#include "bindings/ort_api/custom_operators/domains.h"
#include "bindings/ort_api/entry_points.h"
#include "bindings/ort_api/session_options.h"
#include "bindings/ort_api/table.h"
#include "runtime/custom_libraries/foreign_library.h"

namespace sardonyx::ort {
namespace {

using Library = std::unique_ptr<void, int (*)(void*)>;

std::filesystem::path own_folder() {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(&own_folder), &self);
    return std::filesystem::path(self.dli_fname).parent_path();
}

/// It is never closed, because its operators are static objects that any session may use.
void* open_library(const std::filesystem::path& path) {
    // A library that is linked to ONNX Runtime then gets the drop-in, which otherwise leaves again.
    const Library drop_in(dlopen((own_folder() / SARDONYX_DROP_IN).c_str(), RTLD_NOW | RTLD_LOCAL), dlclose);
    void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (library == nullptr) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): it is per thread.
        throw Error(ErrorCode::kFileError, std::string("it cannot be loaded: ") + dlerror());
    }
    return library;
}

/// Its kernels would hand our objects to the other engine.
void require_no_other_engine(void* library) {
    void* entry = dlsym(library, "OrtGetApiBase");
    if (void* global_entry = dlsym(RTLD_DEFAULT, "OrtGetApiBase"); entry != nullptr && global_entry != nullptr) {
        entry = global_entry;
    }
    if (entry != nullptr && reinterpret_cast<const void* (*)()>(entry)() != sardonyx_ort_api_base()) {
        refuse("it is linked to a copy of ONNX Runtime; preload " + (own_folder() / SARDONYX_DROP_IN).string() +
               " with LD_PRELOAD");
    }
}

}  // namespace
}  // namespace sardonyx::ort

void sardonyx_ort_load_operators(const std::filesystem::path& path, sardonyx::ForeignOperators& operators) {
    namespace ort = sardonyx::ort;
    void* library = ort::open_library(path);
    ort::require_no_other_engine(library);
    ort::Options options;
    const auto register_operators = reinterpret_cast<ort::Status* (*)(ort::Options*, const void*)>(
        dlsym(library, sardonyx::kOnnxRuntimeEntryPoint));
    ort::throw_if_failed(ort::given(register_operators)(&options, sardonyx_ort_api_base()));
    operators = ort::operators_of(options.custom_domains);
}
