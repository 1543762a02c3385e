#include "kernels/cpu/movement/interleaving.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <type_traits>

#include "kernels/cpu/simd/vectorized.h"

namespace sardonyx::cpu {
namespace {

using std::int64_t;

/// The words pass through local arrays of this many groups, which the compiler knows to be aligned and apart.
constexpr int64_t kGroups = 64;

/// `visit` gets the number of planes as a constant.
template <typename Visitor>
bool visit_planes(int64_t planes, const Visitor& visit) {
    const auto visit_if = [&](auto constant) { return planes == constant && (visit(constant), true); };
    return visit_if(std::integral_constant<int64_t, 2>()) || visit_if(std::integral_constant<int64_t, 3>()) ||
           visit_if(std::integral_constant<int64_t, 4>()) || visit_if(std::integral_constant<int64_t, 8>());
}

/// Calls `body(first, length)` for stretches of `kGroups`, whose length is a constant in all but the last.
template <typename Body>
void for_each_batch(int64_t count, const Body& body) {
    int64_t first = 0;
    for (; first + kGroups <= count; first += kGroups) {
        body(first, std::integral_constant<int64_t, kGroups>());
    }
    if (first < count) {
        body(first, count - first);
    }
}

template <typename Word, int64_t kPlanes>
void split_groups(int64_t count, const std::byte* groups, int64_t group_stride, Word* destination,
                  int64_t plane_stride) {
    for_each_batch(count, [=](int64_t first, auto length) {
        std::array<Word, kGroups * kPlanes> together;
        std::array<std::array<Word, kGroups>, kPlanes> apart;
        const int64_t pieces = group_stride == kPlanes ? 0 : int64_t{length};
        if (pieces == 0) {
            std::memcpy(together.data(), groups + first * kPlanes * sizeof(Word), length * kPlanes * sizeof(Word));
        }
        for (int64_t group = 0; group < pieces; ++group) {
            std::memcpy(&together[group * kPlanes], groups + (first + group) * group_stride * int64_t{sizeof(Word)},
                        kPlanes * sizeof(Word));
        }
        for (int64_t group = 0; group < length; ++group) {
            for (int64_t plane = 0; plane < kPlanes; ++plane) {
                apart[plane][group] = together[group * kPlanes + plane];
            }
        }
        for (int64_t plane = 0; plane < kPlanes; ++plane) {
            std::memcpy(destination + plane * plane_stride + first, apart[plane].data(), length * sizeof(Word));
        }
    });
}

template <typename Word, int64_t kPlanes>
void join_planes(int64_t count, const std::byte* source, int64_t plane_stride, Word* groups) {
    for_each_batch(count, [=](int64_t first, auto length) {
        std::array<std::array<Word, kGroups>, kPlanes> apart;
        for (int64_t plane = 0; plane < kPlanes; ++plane) {
            std::memcpy(apart[plane].data(), source + (plane * plane_stride + first) * int64_t{sizeof(Word)},
                        length * sizeof(Word));
        }
        for (int64_t group = 0; group < length; ++group) {
            for (int64_t plane = 0; plane < kPlanes; ++plane) {
                groups[(first + group) * kPlanes + plane] = apart[plane][group];
            }
        }
    });
}

}  // namespace

template <typename Word>
bool deinterleave(int64_t planes, int64_t count, const void* groups, int64_t group_stride, Word* destination,
                  int64_t plane_stride) {
    return visit_planes(planes, [=]<int64_t kPlanes>(std::integral_constant<int64_t, kPlanes>) {
        vectorized([=] {
            split_groups<Word, kPlanes>(count, static_cast<const std::byte*>(groups), group_stride, destination,
                                        plane_stride);
        });
    });
}

template <typename Word>
bool interleave(int64_t planes, int64_t count, const void* source, int64_t plane_stride, Word* groups) {
    return visit_planes(planes, [=]<int64_t kPlanes>(std::integral_constant<int64_t, kPlanes>) {
        vectorized(
            [=] { join_planes<Word, kPlanes>(count, static_cast<const std::byte*>(source), plane_stride, groups); });
    });
}

template bool deinterleave(int64_t, int64_t, const void*, int64_t, std::uint8_t*, int64_t);
template bool deinterleave(int64_t, int64_t, const void*, int64_t, std::uint16_t*, int64_t);
template bool deinterleave(int64_t, int64_t, const void*, int64_t, std::uint32_t*, int64_t);
template bool deinterleave(int64_t, int64_t, const void*, int64_t, std::uint64_t*, int64_t);
template bool interleave(int64_t, int64_t, const void*, int64_t, std::uint8_t*);
template bool interleave(int64_t, int64_t, const void*, int64_t, std::uint16_t*);
template bool interleave(int64_t, int64_t, const void*, int64_t, std::uint32_t*);
template bool interleave(int64_t, int64_t, const void*, int64_t, std::uint64_t*);

}  // namespace sardonyx::cpu
