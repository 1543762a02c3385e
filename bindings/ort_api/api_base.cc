// The way into the library, which ONNX Runtime's clients take for ONNX Runtime.

#include <cstdio>

#include "bindings/ort_api/entry_points.h"
#include "bindings/ort_api/slot_names.h"
#include "bindings/ort_api/table.h"
#include "sardonyx/environment.h"

namespace sardonyx::ort {
namespace {

// What is made with `new` here is never destroyed, because clients release their objects at exit too.

const Table::Slot* compile_api() {
    static const Table& table = *new Table(Table::of_compile_api());
    return table.slots();
}

const char* build_info() {
    static const std::string& text = *new std::string("Sardonyx " + std::string(version()));
    return text.c_str();
}

Table make_api() {
    Table api = Table::of_api();
    for (const auto define_part :
         {define_statuses, define_memory, define_environments, define_session_options, define_providers,
          define_type_info, define_values, define_string_tensors, define_sessions, define_runs, define_key_value_pairs,
          define_custom_domains, define_kernel_calls}) {
        define_part(api);
    }
    // Bindings fetch this table as they start, and some copy it.
    api.define_plain("GetCompileApi", [] { return compile_api(); });
    api.define_plain("GetBuildInfoString", [] { return build_info(); });
    // For these, null is how any build says that it has no such part, and bindings ask as they start.
    for (const char* name :
         {"GetTrainingApi", "GetModelEditorApi", "GetEpApi", "GetInteropApi", "GetExperimentalFunction"}) {
        api.define_plain(name, []() -> const void* { return nullptr; });
    }
    return api;
}

const Table::Slot* get_api(std::uint32_t version) noexcept {
    if (version < 1 || version > kNewestApiVersion) {
        // There is no other way to tell, and most clients go on to use the null pointer.
        std::fprintf(stderr, "Sardonyx has versions 1 to %u of ONNX Runtime's API, but the program asks for %u\n",
                     kNewestApiVersion, version);
        return nullptr;
    }
    return api_slots();
}

struct ApiBase {
    const Table::Slot* (*get_api)(std::uint32_t version);
    const char* (*get_version_string)();
};

constexpr ApiBase kApiBase{get_api, [] { return kReleaseName; }};

}  // namespace

const Table::Slot* api_slots() {
    static const Table& api = *new Table(make_api());
    return api.slots();
}

}  // namespace sardonyx::ort

const void* sardonyx_ort_api_base() {
    return &sardonyx::ort::kApiBase;
}
