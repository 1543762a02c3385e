#pragma once

#include "kernels/cuda/device/bytes.cuh"
#include "kernels/cuda/selection/sorting.cuh"

namespace sardonyx::cuda {

/// Turns the bits of numbers of one type into integers of their width, of which the least is the best.
struct OrderKeys {
    int element_size;
    std::uint64_t sign;      ///< Zero for an unsigned type.
    std::uint64_t infinity;  ///< Zero for an integer.
    std::uint64_t inversion;

    [[nodiscard]] constexpr std::uint64_t of(std::uint64_t bits) const {
        std::uint64_t key = bits ^ sign;
        if (infinity != 0) {
            // Both zeros get one key, and so do all NaNs.
            const std::uint64_t magnitude = bits & (sign - 1);
            key = (bits & sign) != 0 ? sign - magnitude : sign + magnitude;
            key = magnitude > infinity ? sign | (sign - 1) : key;
        }
        return key ^ inversion;
    }
};

/// What is still in the running in each line along the axis: at first its elements, and later entries in the scratch
/// memory. It takes the sorted entries too, and writes the outputs.
struct Candidates {
    OrderKeys keys;
    Extent step;     ///< Between the elements of a line, in the input and in the outputs.
    int64_t length;  ///< Of a line of the input.
    int64_t kept;
    int64_t count;
    size_t scratch_offset;

    /// Where a line starts in a tensor whose lines have that length.
    [[nodiscard]] SARDONYX_DEVICE int64_t start_of(int64_t line, int64_t line_length) const {
        const int64_t inner = step.take_coordinate(line);
        return line * line_length * step.size() + inner;
    }

    [[nodiscard]] SARDONYX_DEVICE int64_t first_of(int64_t line) const {
        return count == length ? start_of(line, length) : line * count;
    }

    [[nodiscard]] SARDONYX_DEVICE Entry entry(const Addresses& at, int64_t first, int64_t index) const {
        if (count != length) {
            return entries_at(at, scratch_offset)[first + index];
        }
        const std::uint64_t bits = load_bits(keys.element_size, at.inputs[0], first + index * step.size());
        return {keys.of(bits), static_cast<std::uint64_t>(index)};
    }

    [[nodiscard]] SARDONYX_DEVICE Entry load(const Addresses& at, int64_t line, int64_t index) const {
        return entry(at, first_of(line), index);
    }

    SARDONYX_DEVICE void store(const Addresses& at, int64_t line, int64_t rank, const Entry& winner) const {
        if (rank >= kept) {
            return;
        }
        const auto position = static_cast<int64_t>(winner.position);
        const int64_t place = start_of(line, kept) + rank * step.size();
        copy_run(keys.element_size, at.inputs[0], start_of(line, length) + position * step.size(), at.output, place);
        if (auto* const positions = static_cast<int64_t*>(at.further_outputs[0])) {
            positions[place] = position;
        }
    }
};

/// A block keeps the best candidates of one chunk of a line, in any order. It finds the last of them by radix
/// selection, a byte at a time, going on from the key into the position only if there is a tie.
struct SelectBest {
    static constexpr int kDigitBits = 8;
    static constexpr int kThreads = 1 << kDigitBits;

    Candidates from;
    Extent chunks;
    int64_t chunk_length;
    int position_digits;
    int64_t result_count;  ///< For each line.
    size_t result_offset;

    struct Tally {
        unsigned counts[kThreads];
        unsigned digit;   ///< That of the last winner.
        unsigned wanted;  ///< How many win of the entries with that digit.
        bool all_win;
        unsigned written;
    };

    /// The digits of the last winner that are known.
    struct Prefix {
        Entry bits;
        Entry mask;

        [[nodiscard]] constexpr Entry of(const Entry& entry) const {
            return {entry.key & mask.key, entry.position & mask.position};
        }
    };

    SARDONYX_DEVICE void operator()(const Addresses& at) const {
        int64_t line = blockIdx.x;
        const int64_t chunk = chunks.take_coordinate(line);
        const int64_t first = from.first_of(line);
        const int64_t begin = chunk * chunk_length;
        const auto length = static_cast<unsigned>(least(chunk_length, from.count - begin));
        const auto for_each_entry = [&](const auto& visit) {
#pragma unroll 4
            for (unsigned index = threadIdx.x; index < length; index += kThreads) {
                visit(from.entry(at, first, begin + index));
            }
        };
        Tally& tally = *dynamic_shared<Tally>();
        if (threadIdx.x == 0) {
            tally.written = 0;
        }
        barrier();

        const Prefix last = length > from.kept ? find_last_winner(tally, for_each_entry) : Prefix{};
        Entry* const winners = entries_at(at, result_offset) + line * result_count + chunk * from.kept;
        for_each_entry([&](const Entry& entry) {
            if (!precedes(last.bits, last.of(entry))) {
                winners[atomic_add(&tally.written, 1U)] = entry;
            }
        });
    }

    template <typename Loop>
    [[nodiscard]] SARDONYX_DEVICE Prefix find_last_winner(Tally& tally, const Loop& for_each_entry) const {
        Prefix prefix{};
        auto wanted = static_cast<unsigned>(from.kept);
        for (int place = from.keys.element_size + position_digits - 1;; --place) {
            const bool is_in_key = place >= position_digits;
            const int shift = (is_in_key ? place - position_digits : place) * kDigitBits;
            tally.counts[threadIdx.x] = 0;
            barrier();
            for_each_entry([&](const Entry& entry) {
                const Entry known = prefix.of(entry);
                if (known.key == prefix.bits.key && known.position == prefix.bits.position) {
                    atomic_add(&tally.counts[((is_in_key ? entry.key : entry.position) >> shift) % kThreads], 1U);
                }
            });
            barrier();
            if (threadIdx.x < kWarpSize) {
                choose_digit(tally, wanted);
            }
            barrier();
            const std::uint64_t digit = std::uint64_t{tally.digit} << shift;
            const std::uint64_t mask = std::uint64_t{kThreads - 1} << shift;
            if (is_in_key) {
                prefix.bits.key |= digit;
                prefix.mask.key |= mask;
            } else {
                prefix.bits.position |= digit;
                prefix.mask.position |= mask;
            }
            wanted = tally.wanted;
            if (tally.all_win) {
                return prefix;
            }
        }
    }

    /// One warp finds the digit at which the running count reaches `wanted`.
    static SARDONYX_DEVICE void choose_digit(Tally& tally, unsigned wanted) {
        constexpr int kDigitsPerLane = kThreads / kWarpSize;
        const auto lane = static_cast<int>(threadIdx.x);
        unsigned own = 0;
        for (int index = 0; index < kDigitsPerLane; ++index) {
            own += tally.counts[lane * kDigitsPerLane + index];
        }
        unsigned through = own;
        for (int distance = 1; distance < kWarpSize; distance *= 2) {
            const unsigned earlier = shuffle(through, greatest(lane - distance, 0));
            through += lane >= distance ? earlier : 0;
        }
        if (through - own < wanted && wanted <= through) {
            wanted -= through - own;
            unsigned digit = lane * kDigitsPerLane;
            for (; tally.counts[digit] < wanted; ++digit) {
                wanted -= tally.counts[digit];
            }
            tally.digit = digit;
            tally.wanted = wanted;
            tally.all_win = tally.counts[digit] == wanted;
        }
    }
};

}  // namespace sardonyx::cuda
