#include "tools/onnx_run/diff/onnx_runtime_library.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <iterator>
#include <sstream>

#include "bindings/ort_api/slot_names.h"
#include "tools/onnx_run/inputs/data_sets.h"
#include "tools/onnx_run/refuse.h"

namespace onnx_run {
namespace {

namespace fs = std::filesystem;

/// That of ONNX Runtime 1.15, which has every function that is called here.
constexpr std::uint32_t kApiVersion = 15;

/// The wheel's `onnx_run` names its own interpreter in the variable. The package is found, but not imported.
constexpr const char* kPackageQuery =
    R"("${SARDONYX_PYTHON:-python3}" -c 'import sys; del sys.path[0]; import importlib.util as u; )"
    R"(print(u.find_spec("onnxruntime").submodule_search_locations[0], end="")' 2>/dev/null)";

fs::path installed_library() {
    // NOLINTNEXTLINE(cert-env33-c): the command is a constant.
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> answer(popen(kPackageQuery, "r"), pclose);
    std::array<char, PATH_MAX> package{};
    if (answer != nullptr && std::fgets(package.data(), package.size(), answer.get()) != nullptr) {
        const std::vector<fs::path> found = list_folder(fs::path(package.data()) / "capi", "libonnxruntime.so");
        if (!found.empty()) {
            return found.front();
        }
    }
    return "libonnxruntime.so.1";
}

}  // namespace

OnnxRuntimeLibrary::OnnxRuntimeLibrary(const std::string& location) {
    struct ApiBase {
        const Slot* (*table)(std::uint32_t version);
        const char* (*version)();
    };

    // A comparison is no use to report. No other thread reads the environment meanwhile.
    setenv("ORT_DISABLE_TELEMETRY", "1", 0);  // NOLINT(concurrency-mt-unsafe)
    const fs::path path = location == "onnxruntime" ? installed_library() : fs::absolute(location);
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? dlsym(library, "OrtGetApiBase") : nullptr;
    if (entry == nullptr) {
        refuse("ONNX Runtime cannot be loaded: {}. Run `pip install onnxruntime`, or give --against its library's path",
               std::string_view(dlerror()));  // NOLINT(concurrency-mt-unsafe): it is per thread.
    }
    const ApiBase& base = *reinterpret_cast<const ApiBase* (*)()>(entry)();
    version_ = base.version();
    table_ = base.table(kApiVersion);
    if (table_ == nullptr) {
        refuse("'{}' is ONNX Runtime {}, and the comparison needs 1.{} or later", path.string(), version_, kApiVersion);
    }
    if (std::string_view(function<const char*>("GetBuildInfoString")()).starts_with("Sardonyx")) {
        refuse("'{}' is Sardonyx's drop-in, not ONNX Runtime", path.string());
    }
}

OnnxRuntimeLibrary::Slot OnnxRuntimeLibrary::find(std::string_view name) const {
    static const std::vector<std::string> kNames = [] {
        std::string listing(sardonyx::ort::kApiSlots);
        std::erase(listing, '!');
        std::istringstream words(listing);
        return std::vector<std::string>(std::istream_iterator<std::string>(words), {});
    }();
    return table_[std::ranges::find(kNames, name) - kNames.begin()];
}

void OnnxRuntimeLibrary::check(void* status) const {
    if (const Object failure = own("Status", status)) {
        refuse("ONNX Runtime failed: {}", function<const char*, void*>("GetErrorMessage")(status));
    }
}

}  // namespace onnx_run
