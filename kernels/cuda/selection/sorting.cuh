#pragma once

#include <bit>

#include "core/checked_arithmetic.h"
#include "kernels/cuda/device/extent.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/job_sequence.h"

// Sorting lists of one length. Their owner says where the entries come from and where they go:
//
//     SARDONYX_DEVICE Entry load(const Addresses& at, int64_t list, int64_t index) const;
//     SARDONYX_DEVICE void store(const Addresses& at, int64_t list, int64_t rank, const Entry& entry) const;

namespace sardonyx::cuda {

/// The positions in a list differ, so there is only one order.
struct alignas(16) Entry {
    std::uint64_t key;
    std::uint64_t position;
};

inline constexpr std::uint64_t kAllBits = ~std::uint64_t{0};

constexpr bool precedes(const Entry& left, const Entry& right) {
    return left.key < right.key || (left.key == right.key && left.position < right.position);
}

SARDONYX_DEVICE Entry* entries_at(const Addresses& at, size_t scratch_offset) {
    return reinterpret_cast<Entry*>(at.scratch + scratch_offset);
}

inline size_t reserve_entries(Job& job, int64_t count) {
    return job.reserve(checked_multiply(static_cast<size_t>(count), sizeof(Entry)));
}

/// What a launch leaves: runs in the scratch memory, or with the owner the sorted lists.
template <typename Owner>
struct SortedRuns {
    Owner owner;
    int64_t lists;
    Extent length;
    int width_bits;  ///< The logarithm of a run's length.
    size_t offset;

    [[nodiscard]] constexpr bool are_whole() const { return (int64_t{1} << width_bits) >= length.size(); }

    SARDONYX_DEVICE void store(const Addresses& at, int64_t list, int64_t index, const Entry& entry) const {
        if (are_whole()) {
            owner.store(at, list, index, entry);
        } else {
            entries_at(at, offset)[list * length.size() + index] = entry;
        }
    }
};

/// A bitonic network in shared memory. A block's tile holds one long run or many short ones.
template <typename Owner>
struct SortRuns {
    static constexpr int kThreads = 512;
    static constexpr int kLeastTileBits = 8;
    static constexpr int kMostTileBits = 11;

    SortedRuns<Owner> runs;
    Extent runs_per_list;
    int tile_length;

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        Entry* const tile = dynamic_shared<Entry>();
        for (int slot = static_cast<int>(threadIdx.x); slot < tile_length; slot += static_cast<int>(blockDim.x)) {
            const Place place = place_of(slot);
            tile[slot] = place.exists ? runs.owner.load(at, place.list, place.index) : Entry{kAllBits, kAllBits};
        }
        for (int size = 2; size <= 1 << runs.width_bits; size *= 2) {
            for (int distance = size / 2; distance > 0; distance /= 2) {
                barrier();
                // The first step compares a half with the mirror image of the other, so that every run ascends.
                exchange(tile, distance, 2 * distance == size ? size - 1 : distance);
            }
        }
        barrier();
        for (int slot = static_cast<int>(threadIdx.x); slot < tile_length; slot += static_cast<int>(blockDim.x)) {
            if (const Place place = place_of(slot); place.exists) {
                runs.store(at, place.list, place.index, tile[slot]);
            }
        }
    }

    struct Place {
        int64_t list;
        int64_t index;
        bool exists;
    };

    [[nodiscard]] SARDONYX_DEVICE Place place_of(int slot) const {
        int64_t list = (int64_t{blockIdx.x} * tile_length + slot) >> runs.width_bits;
        const int64_t run = runs_per_list.take_coordinate(list);
        const int64_t index = (run << runs.width_bits) + (slot & ((1 << runs.width_bits) - 1));
        return {list, index, list < runs.lists && index < runs.length.size()};
    }

    SARDONYX_DEVICE void exchange(Entry* tile, int distance, int flipped_bits) const {
        for (int pair = static_cast<int>(threadIdx.x); 2 * pair < tile_length; pair += static_cast<int>(blockDim.x)) {
            const int low = 2 * pair - (pair & (distance - 1));
            const Entry first = tile[low];
            const Entry second = tile[low ^ flipped_bits];
            if (precedes(second, first)) {
                tile[low] = second;
                tile[low ^ flipped_bits] = first;
            }
        }
    }
};

/// Joins runs in pairs. Each entry finds its rank by a binary search of the other run.
template <typename Owner>
struct MergeRuns {
    int64_t tasks;
    size_t source_offset;
    SortedRuns<Owner> merged;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t list) const {
        const int64_t length = merged.length.size();
        const int64_t index = merged.length.take_coordinate(list);
        const Entry* const entries = entries_at(at, source_offset) + list * length;
        const Entry entry = entries[index];
        const int64_t width = int64_t{1} << (merged.width_bits - 1);
        const int64_t other = (index & -width) ^ width;
        int64_t low = other;
        for (int64_t high = least(other + width, length); low < high;) {
            const int64_t middle = (low + high) / 2;
            if (precedes(entries[middle], entry)) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        merged.store(at, list, (index & ~width) + low - other, entry);
    }
};

template <typename Owner>
void append_sort(Job& job, const Owner& owner, int64_t lists, int64_t length) {
    using Kernel = SortRuns<Owner>;
    const auto length_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(greatest(length, 1) - 1)));
    SortedRuns<Owner> runs{owner, lists, Extent(length), least(length_bits, Kernel::kMostTileBits)};
    runs.offset = runs.are_whole() ? 0 : reserve_entries(job, lists * length);
    size_t spare_offset = length_bits > runs.width_bits + 1 ? reserve_entries(job, lists * length) : 0;

    const int64_t width = int64_t{1} << runs.width_bits;
    const int tile_length = 1 << greatest(runs.width_bits, Kernel::kLeastTileBits);
    const Kernel kernel{runs, Extent(ceil_divide(length, width)), tile_length};
    append(job, job_of(kernel, Grid{blocks_for(lists * kernel.runs_per_list.size(), tile_length / width),
                                    static_cast<unsigned>(least(tile_length / 2, Kernel::kThreads)),
                                    tile_length * sizeof(Entry)}));
    while (!runs.are_whole()) {
        ++runs.width_bits;
        std::swap(runs.offset, spare_offset);
        append(job, job_of(MergeRuns<Owner>{lists * length, spare_offset, runs}));
    }
}

}  // namespace sardonyx::cuda
