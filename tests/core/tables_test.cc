#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>
#include <random>
#include <span>
#include <vector>

#include <optional>
#include "core/memory/boxed_optional.h"
#include "core/memory/bump_resource.h"
#include "core/memory/flat_map.h"

namespace sardonyx {
namespace {

/// So that keys share their hashes.
struct PoorHash {
    std::size_t operator()(int key) const { return static_cast<std::size_t>(key / 8); }
};

TEST(FlatMap, AgreesWithAnOrderedMapAndMovesNoValue) {
    FlatMap<int, int, PoorHash> table;
    std::map<int, const int*> places;
    std::mt19937 generator(1);  // NOLINT(cert-msc32-c, cert-msc51-cpp)
    for (int step = 0; step < 20'000; ++step) {
        const int key = std::uniform_int_distribution(0, 5'000)(generator);
        ASSERT_EQ(table.find(key), places.contains(key) ? places[key] : nullptr);
        const auto [value, is_new] = table.try_emplace(key, step);
        ASSERT_EQ(is_new, places.emplace(key, &value).second);
        ASSERT_EQ(value == step, is_new);
    }
    EXPECT_EQ(table.entries().size(), places.size());
    EXPECT_TRUE(std::ranges::is_sorted(table.entries(), {}, [](const auto& entry) { return entry.value; }));
}

TEST(BoxedOptional, ComparesItsValueAndNotItsAddress) {
    const BoxedOptional<int> seven(7);
    EXPECT_TRUE(seven == BoxedOptional(7) && seven == std::optional(7));
    EXPECT_FALSE(seven == BoxedOptional(8) || seven == BoxedOptional<int>() || seven == std::optional<int>());
    EXPECT_TRUE(BoxedOptional<int>() == BoxedOptional<int>(std::optional<int>()));
}

TEST(BumpResource, GivesAlignedRoomThatOverlapsNoOther) {
    BumpResource memory;
    std::vector<std::span<std::uint8_t>> parts;
    for (std::size_t index = 0; index < 3'000; ++index) {
        const std::size_t size = index % 1'000 == 999 ? 3 << 20 : 1 + index * 37 % 2'000;
        const std::size_t alignment = std::size_t{1} << index % 8;
        void* start = memory.allocate(size, alignment);
        ASSERT_EQ(reinterpret_cast<std::uintptr_t>(start) % alignment, 0U);
        std::memset(start, static_cast<std::uint8_t>(index), size);
        parts.emplace_back(static_cast<std::uint8_t*>(start), size);
    }
    for (std::size_t index = 0; index < parts.size(); ++index) {
        ASSERT_EQ(std::ranges::count(parts[index], static_cast<std::uint8_t>(index)), std::ssize(parts[index]));
    }
}

}  // namespace
}  // namespace sardonyx
