#include "core/platform/cpu_quota.h"

#include <algorithm>
#include <fstream>
#include <limits>
#include <string>

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

constexpr double kNoLimit = std::numeric_limits<double>::infinity();

/// Version 2 writes `max` for no limit, and version 1 writes -1.
double quota_of_group(const fs::path& folder, bool is_unified) {
    double quota = 0;
    double period = 0;
    if (is_unified) {
        std::ifstream(folder / "cpu.max") >> quota >> period;
    } else {
        std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
        std::ifstream(folder / "cpu.cfs_period_us") >> period;
    }
    return quota > 0 && period > 0 ? quota / period : kNoLimit;
}

/// A group is bound by its ancestors too. In a container the mount itself is often the group.
double tightest_quota(fs::path folder, const fs::path& group, bool is_unified) {
    double tightest = quota_of_group(folder, is_unified);
    for (const fs::path& name : group.relative_path()) {
        folder /= name;
        tightest = std::min(tightest, quota_of_group(folder, is_unified));
    }
    return tightest;
}

}  // namespace

std::optional<double> cpu_quota(const fs::path& root) {
    double tightest = kNoLimit;
    std::ifstream memberships(root / "proc/self/cgroup");
    std::string number;
    std::string controllers;
    std::string group;
    while (std::getline(memberships, number, ':') && std::getline(memberships, controllers, ':') &&
           std::getline(memberships, group)) {
        if (controllers.empty() || ("," + controllers + ",").find(",cpu,") != std::string::npos) {
            const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
            tightest = std::min(tightest, tightest_quota(mount, group, controllers.empty()));
        }
    }
    return tightest != kNoLimit ? std::optional(tightest) : std::nullopt;
}

}  // namespace sardonyx
