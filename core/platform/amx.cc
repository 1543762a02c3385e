#include "core/platform/amx.h"

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <array>
#include <cstdint>

#include "core/platform/cpu_features.h"

namespace sardonyx {
namespace {

bool request_tiles() {
#if defined(__x86_64__)
    constexpr unsigned kTilesAndProducts = 1U << 22 | 1U << 24 | 1U << 25;
    constexpr int kRequestPermission = 0x1023;
    constexpr int kTileData = 18;
    unsigned unused = 0;
    unsigned features = 0;
    return __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) != 0 &&
           (features & kTilesAndProducts) == kTilesAndProducts &&
           syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
#else
    return false;
#endif
}

}  // namespace

bool can_multiply_tiles() {
    static const bool kGranted = multiplies_bfloat16() && has_avx512_vnni() && request_tiles();
    return kGranted;
}

AmxRegisters::AmxRegisters() {
#if defined(__x86_64__)
    struct Configuration {
        std::array<std::uint8_t, 16> palette{1};
        std::array<std::uint16_t, 16> row_sizes{64, 64, 64, 64, 64, 64, 64, 64};
        std::array<std::uint8_t, 16> row_counts{16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Configuration kFullTiles;
    asm volatile("ldtilecfg %0" : : "m"(kFullTiles));
#endif
}

AmxRegisters::~AmxRegisters() {
#if defined(__x86_64__)
    asm volatile("tilerelease");
#endif
}

}  // namespace sardonyx
