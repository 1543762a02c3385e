#include "runtime/placement/nvidia_packages.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <mutex>
#include <sstream>
#include <string>
#include <utility>

#include "core/threading/fork_safe_mutex.h"

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

constexpr int kCudaMajor = SARDONYX_CUDA_MAJOR;

struct PackageFolders {
    ForkSafeMutex mutex;
    std::vector<fs::path> paths;
};

PackageFolders& package_folders() {
    static PackageFolders& folders = *new PackageFolders();
    return folders;
}

bool is_file(const fs::path& path) {
    std::error_code unknown;
    return fs::is_regular_file(path, unknown);
}

bool is_loaded(const std::string& name) {
    void* const library = dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library != nullptr) {
        dlclose(library);
    }
    return library != nullptr;
}

bool is_on_library_path(const std::string& name) {
    const char* const variable =
        std::getenv("LD_LIBRARY_PATH");  // NOLINT(concurrency-mt-unsafe): nothing here sets it.
    std::istringstream folders(variable != nullptr ? variable : "");
    for (std::string folder; std::getline(folders, folder, ':');) {
        if (is_file(fs::path(folder) / name)) {
            return true;
        }
    }
    return false;
}

/// cuDNN's files have the same names for every CUDA, so only the name of its distribution tells which it is for.
bool has_matching_cudnn(const fs::path& folder) {
    const std::string prefix = fmt::format("nvidia_cudnn_cu{}-", kCudaMajor);
    std::error_code failure;
    for (fs::directory_iterator entry(folder, failure); entry != fs::directory_iterator(); entry.increment(failure)) {
        if (entry->path().filename().string().starts_with(prefix)) {
            return true;
        }
    }
    return false;
}

/// Up to CUDA 12 each package has a folder of its own. From 13, all but cuDNN share one.
void load_first(const std::vector<fs::path>& folders, const std::string& package, const std::string& name) {
    if (is_loaded(name) || is_on_library_path(name)) {
        return;
    }
    for (const fs::path& folder : folders) {
        for (const std::string& home : {fmt::format("cu{}", kCudaMajor), package}) {
            const fs::path path = folder / "nvidia" / home / "lib" / name;
            const bool fits = is_file(path) && (home != "cudnn" || has_matching_cudnn(folder));
            if (fits && dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL) != nullptr) {
                return;
            }
        }
    }
}

}  // namespace

void set_package_folders(std::vector<fs::path> folders) {
    const std::scoped_lock lock(package_folders().mutex);
    package_folders().paths = std::move(folders);
}

void load_nvidia_packages(const fs::path& last_folder) {
    std::vector<fs::path> folders = [] {
        const std::scoped_lock lock(package_folders().mutex);
        return package_folders().paths;
    }();
    folders.push_back(last_folder);
    load_first(folders, "cuda_runtime", fmt::format("libcudart.so.{}", kCudaMajor));
    load_first(folders, "cublas", fmt::format("libcublasLt.so.{}", kCudaMajor));
    // It finds its sublibraries beside itself.
    load_first(folders, "cudnn", "libcudnn.so.9");
}

}  // namespace sardonyx
