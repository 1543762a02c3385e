#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <future>

#include "tests/runtime/model_files.h"

namespace sardonyx {
namespace {

using wire::field;
using wire::model;
using wire::node;

constexpr std::uint64_t kVocabulary = 5;

/// A size of zero is free.
std::string declared(const std::string& name, ElementType type, const std::vector<std::uint64_t>& sizes) {
    std::string shape;
    for (const std::uint64_t size : sizes) {
        shape += field(1, size > 0 ? field(1, size) : field(2, name));
    }
    return field(1, name) + field(2, field(1, field(1, static_cast<std::uint64_t>(type)) + field(2, shape)));
}

/// It counts: each token is followed by the next, and the last by the first.
std::string counting_decoder() {
    std::vector<float> table(kVocabulary * kVocabulary);
    for (size_t token = 0; token < kVocabulary; ++token) {
        table[token * kVocabulary + (token + 1) % kVocabulary] = 1;
    }
    const std::string bytes(reinterpret_cast<const char*>(table.data()), table.size() * sizeof(float));
    const std::string weights =
        field(1, kVocabulary) + field(1, kVocabulary) + field(2, 1) + field(8, "table") + field(9, bytes);
    return model(field(5, weights) + node("Gather", {"table", "input_ids"}, "logits") +
                 node("Neg", {"past.state"}, "present.state") +
                 field(11, declared("input_ids", ElementType::kInt64, {1, 0})) +
                 field(11, declared("past.state", ElementType::kFloat32, {1, 2})) +
                 field(12, declared("logits", ElementType::kFloat32, {1, 0, kVocabulary})) +
                 field(12, declared("present.state", ElementType::kFloat32, {1, 2})));
}

Generator open_counting_decoder() {
    const std::filesystem::path path = testing::TempDir() + "sardonyx-decoder-" + std::to_string(getpid()) + ".onnx";
    std::ofstream(path, std::ios::binary) << counting_decoder();
    const Generator generator(path, {.max_batch = 3});
    std::filesystem::remove(path);
    return generator;
}

TEST(Generator, ServesThreadsThatComeAndGo) {
    const Generator generator = open_counting_decoder();
    const auto call = [&] {
        for (int round = 0; round < 20; ++round) {
            Generation dropped = generator.start({.prompt = {0}});
            EXPECT_THAT(generator.generate({.prompt = {1, 2}, .max_tokens = 4}), testing::ElementsAre(3, 4, 0, 1));
            dropped.cancel();
            generator.release_memory();
        }
    };
    const std::array callers{std::async(std::launch::async, call), std::async(std::launch::async, call),
                             std::async(std::launch::async, call)};
}

TEST(Generator, AnotherThreadCancelsARequestThatOutlivesItsGenerator) {
    Generation generation = open_counting_decoder().start({.prompt = {0}, .max_tokens = 30000});
    EXPECT_EQ(generation.next().value().id, 1);
    const auto canceller = std::async(std::launch::async, [&] { generation.cancel(); });
    generation.next();
    canceller.wait();
    EXPECT_FALSE(generation.next());
    EXPECT_EQ(generation.summary().finish_reason, FinishReason::kCancelled);
}

}  // namespace
}  // namespace sardonyx
