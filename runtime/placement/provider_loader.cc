#include "runtime/placement/provider_loader.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>

#include "core/fail.h"
#include "runtime/placement/nvidia_packages.h"
#include "runtime/profiling/diagnostics.h"
#include "runtime/session/option_names.h"
#include "sardonyx/environment.h"

namespace sardonyx {
namespace {

constexpr std::array<std::string_view, 5> kUnimplemented{"tensorrt", "acl", "directml", "nnapi", "nuphar"};

/// Is found while the library loads, because the path may be relative to a working folder that changes later.
const std::filesystem::path& own_folder = *new std::filesystem::path([]() noexcept {  // NOLINT(cert-err58-cpp)
    Dl_info library{};
    std::error_code unknown;
    dladdr(static_cast<const void*>(&kUnimplemented), &library);
    return std::filesystem::absolute(library.dli_fname != nullptr ? library.dli_fname : "", unknown).parent_path();
}());

const ProviderEntry& open_library(const ProviderName& provider) {
    const std::filesystem::path path = own_folder / fmt::format("libsardonyx_{}.so", provider.ours);
    if (std::error_code unknown; !std::filesystem::exists(path, unknown)) {
        fail(ErrorCode::kProviderUnavailable, "it is not in this build, which has no '{}'; install {} and build again",
             path.string(), provider.dependency);
    }
    if (provider.ours == std::string_view("cuda")) {
        // In a wheel, that is the folder of the packages.
        load_nvidia_packages(own_folder.parent_path());
    }
    void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    void* symbol = library != nullptr ? dlsym(library, "sardonyx_provider_entry") : nullptr;
    if (symbol == nullptr) {
        fail(ErrorCode::kProviderUnavailable,
             "{}; it needs {} on the library path, and a main library of the same build", std::string_view(dlerror()),
             provider.dependency);  // NOLINT(concurrency-mt-unsafe): it is per thread.
    }
    const ProviderEntry& entry = *reinterpret_cast<decltype(&sardonyx_provider_entry)>(symbol)();
    if (std::string_view(entry.build_identity) != kBuildIdentity) {
        fail(ErrorCode::kProviderUnavailable, "'{}' comes from another build of Sardonyx; install both from one",
             path.string());
    }
    return entry;
}

std::string cannot_start(std::string_view name) {
    return fmt::format("provider '{}' cannot start", name);
}

std::optional<std::string> obstacle_to(const ProviderName& provider) {
    try {
        const ProviderEntry& entry = open_library(provider);
        if (entry.foresee != nullptr) {
            entry.foresee();
        } else {
            OptionReader defaults("option", {});
            entry.create(defaults, {.threshold = LogLevel::kFatal});
        }
        return std::nullopt;
    } catch (const std::exception& error) {
        return fmt::format("{}: {}", cannot_start(provider.ours), error.what());
    }
}

}  // namespace

const std::filesystem::path& library_folder() {
    return own_folder;
}

std::string canonical_provider_name(std::string_view name) {
    constexpr std::string_view kSuffix = "executionprovider";
    std::string lowered(name);
    std::ranges::transform(lowered, lowered.begin(), [](unsigned char letter) { return std::tolower(letter); });
    if (lowered.ends_with(kSuffix)) {
        lowered.resize(lowered.size() - kSuffix.size());
    }
    if (lowered == "dml") {
        return "directml";
    }
    const bool is_known = std::ranges::find(kProviderNames, lowered, &ProviderName::ours) != kProviderNames.end() ||
                          std::ranges::find(kUnimplemented, lowered) != kUnimplemented.end();
    require(is_known, "there is no provider '{}'; the providers are cuda, openvino, dnnl and cpu", name);
    return lowered;
}

std::unique_ptr<Provider> load_provider(const std::string& name, OptionReader& options, const Logger& logger) {
    try {
        const auto* provider = std::ranges::find(kProviderNames, name, &ProviderName::ours);
        if (provider == kProviderNames.end()) {
            fail(ErrorCode::kProviderUnavailable, "it is not in this build, because Sardonyx has no such provider");
        }
        return open_library(*provider).create(options, logger);
    } catch (...) {
        rethrow_with_context(cannot_start(name));
    }
}

std::vector<diagnostics::ProviderStatus> diagnostics::try_providers() {
    std::vector<ProviderStatus> statuses;
    for (const ProviderName& provider : kProviderNames) {
        const std::string name(provider.ours);
        statuses.push_back({name, name == kCpuProvider ? std::nullopt : obstacle_to(provider)});
    }
    return statuses;
}

std::vector<std::string> available_providers() {
    std::vector<std::string> names;
    for (const auto& [name, obstacle] : diagnostics::try_providers()) {
        if (!obstacle) {
            names.push_back(name);
        }
    }
    return names;
}

}  // namespace sardonyx
