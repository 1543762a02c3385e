// What would hang a GPU, or is undefined there, fails on the host.

#include <gmock/gmock.h>

#include <string>

#include "tests/providers/cuda/host_form/checks/trial.h"

namespace sardonyx::cuda {
namespace {

using testing::HasSubstr;

/// Of one warp with 512 bytes of shared memory.
std::string refusal_of(void (*thread)(int lane, std::byte* shared)) {
    try {
        host_form::run_grid({1, kWarpSize, 512}, [&] {
            wait_for_earlier_kernels();
            thread(threadIdx.x, dynamic_shared<std::byte>());
        });
    } catch (const host_form::KernelError& error) {
        return error.what();
    }
    return "none";
}

template <int kOffset>
void load_rows(int lane, std::byte* shared) {
    std::uint32_t words[4];
    load_matrices(words, shared + 16 * lane + kOffset);
}

TEST(HostForm, RefusesBadAddressesInSharedMemory) {
    EXPECT_EQ(refusal_of(load_rows<0>), "none");
    EXPECT_THAT(refusal_of(load_rows<8>), HasSubstr("misaligned"));
    EXPECT_THAT(refusal_of(load_rows<16>), HasSubstr("not in shared memory"));
    EXPECT_THAT(refusal_of([](int lane, std::byte* shared) { shared[481 + lane] = {}; }), HasSubstr("wrote beyond"));
}

void shuffle_in_half_of_the_lanes(int lane, std::byte* /*shared*/) {
    if (lane < 16) {
        shuffle_xor(lane, 1);
    }
    barrier();
}

void shuffle_after_some_returned(int lane, std::byte* /*shared*/) {
    if (lane < 16) {
        shuffle_xor(lane, 16);
    }
}

TEST(HostForm, RefusesAWarpThatDoesNotActTogether) {
    EXPECT_THAT(refusal_of(shuffle_in_half_of_the_lanes), HasSubstr("wait for different things"));
    EXPECT_THAT(refusal_of(shuffle_after_some_returned), HasSubstr("has returned"));
}

TEST(HostForm, TensorCoresCutTheirSumsOff) {
    const std::vector<double> almost_a_unit{0x1.8p-24, 0, 0, 0};
    EXPECT_EQ(host_form::add_on_tensor_cores(1, almost_a_unit, true), 1.0F);
    EXPECT_GT(1.0F + 0x1.8p-24F, 1.0F);
}

}  // namespace
}  // namespace sardonyx::cuda
