#include "core/platform/cpu_quota.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <map>

namespace sardonyx {
namespace {

namespace fs = std::filesystem;

std::optional<double> quota_with(const std::string& memberships, std::map<std::string, std::string> group_files) {
    const fs::path root = fs::path(testing::TempDir()) / ("sardonyx-quota-" + std::to_string(getpid()));
    group_files["../../../proc/self/cgroup"] = memberships;
    for (const auto& [name, contents] : group_files) {
        const fs::path path = (root / "sys/fs/cgroup" / name).lexically_normal();
        fs::create_directories(path.parent_path());
        std::ofstream(path) << contents;
    }
    const std::optional<double> quota = cpu_quota(root);
    fs::remove_all(root);
    return quota;
}

TEST(CpuQuota, IsTheTightestOfAGroupAndItsAncestors) {
    EXPECT_EQ(quota_with("0::/pod/app\n", {{"pod/cpu.max", "250000 100000\n"}, {"pod/app/cpu.max", "max 100000\n"}}),
              2.5);
    EXPECT_EQ(quota_with("0::/pod/app\n", {{"pod/cpu.max", "800000 100000\n"}, {"pod/app/cpu.max", "5000 10000\n"}}),
              0.5);
    EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "300000 100000\n"}}), 3);
}

TEST(CpuQuota, ReadsVersionOneInAContainerWhoseGroupIsTheMount) {
    EXPECT_EQ(quota_with("5:cpuset:/\n4:cpu,cpuacct:/docker/1\n",
                         {{"cpu/cpu.cfs_quota_us", "400000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
              4);
}

TEST(CpuQuota, IsAbsentWithoutALimit) {
    EXPECT_EQ(quota_with("", {}), std::nullopt);
    EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
    EXPECT_EQ(quota_with("4:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
              std::nullopt);
}

}  // namespace
}  // namespace sardonyx
