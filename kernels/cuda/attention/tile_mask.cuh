#pragma once

#include "kernels/cuda/attention/shared_head.cuh"
#include "kernels/cuda/attention/tiling.cuh"

namespace sardonyx::cuda {

/// What stands between the products and the logits of one warp: softcap, window, lengths, mask and biases. Which keys
/// of a tile a row sees is kept as a bit for each.
template <typename Tiling>
class TileMask {
    using T = typename Tiling::T;
    using Scores = typename Tiling::Scores;

public:
    /// `rows` are those of the warp.
    SARDONYX_DEVICE TileMask(const SharedHead& head, const RowKeys* rows) : head_(head), rows_(rows) {
        // Windows only move forwards, so what the first and the last row have in common, all have.
        const KeySpan first(rows[0].seen.clear);
        const KeySpan last(rows[Tiling::kWarpRows - 1].seen.clear);
        if (head.mask() == nullptr) {
            clear_for_all_ = {greatest(first.begin, last.begin), least(first.end, last.end)};
        }
    }

    /// Reads the mask of a tile, which can overlap the wait for its keys.
    SARDONYX_DEVICE void move_to(int first_key) {
        first_key_ = first_key;
        are_all_clear_ = first_key >= clear_for_all_.begin && first_key + kKeys <= clear_for_all_.end;
        if (are_all_clear_) {
            // This also frees their registers from one tile to the next.
#pragma unroll
            for (Bits& bits : clear_) {
                bits = kAllKeys;
            }
            return;
        }
        Bits allowed = kAllKeys;
        Bits common = kAllKeys;
#pragma unroll
        for (int row = 0; row < Scores::kRows; ++row) {
            clear_[row] = bits_of(KeySpan(own_row(row).seen.clear));
            if (head_.mask() != nullptr && (row == 0 || !has_one_mask_for_all_rows())) {
                allowed = allowed_keys(own_row(row));
            }
            clear_[row] &= allowed;
            common &= clear_[row];
        }
        are_all_clear_ = ballot(common != kAllKeys) == 0;
    }

    /// Afterwards the logits are the scores times the result, which is positive.
    [[nodiscard]] SARDONYX_DEVICE float apply(Scores& scores) const {
        const AttentionShape& shape = head_.shape();
        float scale = shape.scale;
        if (shape.parameters.softcap > 0) {
#pragma unroll
            for (int index = 0; index < Scores::kRows * Scores::kPerRow; ++index) {
                float& score = scores.at(index % Scores::kRows, index / Scores::kRows);
                score = head_.capped_score(score);
            }
            scale = 1;
        }
        if (are_all_clear_ && scale > 0 && !has_bias()) {
            return scale;
        }
#pragma unroll
        for (int row = 0; row < Scores::kRows; ++row) {
            apply_to_row(scores, row, scale);
        }
        return 1;
    }

private:
    static constexpr int kKeys = Tiling::kWarpKeys;
    using Bits = std::conditional_t<kKeys <= 32, std::uint32_t, std::uint64_t>;
    static constexpr Bits kAllKeys = ~Bits{0} >> (8 * sizeof(Bits) - kKeys);

    /// The bits of a lane's own columns, by the index of `Fragments`.
    class OwnBits {
    public:
        SARDONYX_DEVICE explicit OwnBits(Bits bits) {
            constexpr std::uint32_t kOwnPairs = 0x03030303;
            const std::uint64_t own = bits >> own_column();
            const std::uint32_t lower = static_cast<std::uint32_t>(own) & kOwnPairs;
            const std::uint32_t upper = static_cast<std::uint32_t>(own >> 32) & kOwnPairs;
            // In one word, where a test is one instruction. The upper half goes into the gaps of the lower.
            word_ = lower | upper << 2;
        }

        SARDONYX_DEVICE bool operator[](int index) const {
            const int column = Scores::column_of(index);
            return (word_ & 1U << (column % 32 + column / 32 * 2)) != 0;
        }

    private:
        std::uint32_t word_;
    };

    static SARDONYX_DEVICE int own_column() { return lane_index() % 4 * 2; }

    [[nodiscard]] SARDONYX_DEVICE const RowKeys& own_row(int row) const { return rows_[8 * row + lane_index() / 4]; }

    [[nodiscard]] SARDONYX_DEVICE bool has_bias() const {
        return head_.shape().biases[0].is_given() || head_.shape().biases[1].is_given();
    }

    [[nodiscard]] SARDONYX_DEVICE bool has_one_mask_for_all_rows() const {
        return head_.shape().mask.row == 0 && head_.shape().mask.head == 0;
    }

    [[nodiscard]] SARDONYX_DEVICE Bits bits_from(int key) const {
        const int place = greatest(key - first_key_, 0);
        return place >= kKeys ? 0 : kAllKeys & kAllKeys << place;
    }

    [[nodiscard]] SARDONYX_DEVICE Bits bits_of(const KeySpan& keys) const {
        return bits_from(keys.begin) & ~bits_from(keys.end);
    }

    /// A bit for each byte that is not zero. The product moves the top bits of the four bytes side by side.
    static constexpr std::uint32_t bits_of_flags(std::uint32_t flags) {
        constexpr std::uint32_t kLowBits = 0x7F7F7F7F;
        return ((((flags & kLowBits) + kLowBits) | flags) & ~kLowBits) * 0x00204081U >> 28;
    }

    /// The four lanes of a row each read a quarter of its mask.
    [[nodiscard]] SARDONYX_DEVICE Bits allowed_keys(const RowKeys& row) const {
        constexpr int kQuarter = kKeys / 4;
        const int place = lane_index() % 4 * kQuarter;
        const int64_t step = head_.shape().mask.column;
        const std::uint8_t* const flags = head_.mask() + row.mask + (first_key_ + place) * step;
        const int count = static_cast<int>(head_.shape().key_count) - first_key_ - place;
        std::uint32_t own = 0;
        if (count >= kQuarter && step == 1 && reinterpret_cast<std::uintptr_t>(flags) % 4 == 0) {
#pragma unroll
            for (int key = 0; key < kQuarter; key += 4) {
                own |= bits_of_flags(*reinterpret_cast<const std::uint32_t*>(flags + key)) << key;
            }
        } else {
#pragma unroll 1
            for (int first = 0; first < least(count, kQuarter); first += 4) {
                // A key beyond the last is never clear, so any flag will do for it.
#pragma unroll
                for (int key = first; key < first + 4; ++key) {
                    own |= flags[least(key, count - 1) * step] != 0 ? 1U << key : 0;
                }
            }
        }
        Bits allowed = Bits{own} << place;
        allowed |= shuffle_xor(allowed, 1);
        return allowed | shuffle_xor(allowed, 2);
    }

    static SARDONYX_DEVICE void add_bias(float (&addends)[Scores::kPerRow], const T* bias, int64_t step,
                                         const OwnBits& reached) {
#pragma unroll
        for (int index = 0; index < Scores::kPerRow; ++index) {
            const T element = reached[index] ? bias[Scores::column_of(index) * step] : T{};
            addends[index] += static_cast<float>(element);
        }
    }

    /// Whether the bias has all keys of the tile, and the adjacent ones of every lane are aligned pairs.
    [[nodiscard]] SARDONYX_DEVICE bool has_whole_pairs(const T* bias) const {
        const bool is_aligned = reinterpret_cast<std::uintptr_t>(bias) % (2 * sizeof(T)) == 0;
        return first_key_ + kKeys <= head_.shape().key_count && ballot(!is_aligned) == 0;
    }

    /// It also reads those of keys out of reach, whose addends are not used.
    static SARDONYX_DEVICE void add_bias_in_pairs(float (&addends)[Scores::kPerRow], const T* bias) {
#pragma unroll
        for (int index = 0; index < Scores::kPerRow; index += 2) {
            float pair[2];
            load_floats(bias + Scores::column_of(index), pair);
            addends[index] += pair[0];
            addends[index + 1] += pair[1];
        }
    }

    SARDONYX_DEVICE void add_biases(float (&addends)[Scores::kPerRow], const RowKeys& keys,
                                    const OwnBits& reached) const {
#pragma unroll 1
        for (size_t which = 0; which < keys.biases.size(); ++which) {
            const auto* bias = static_cast<const T*>(head_.addresses().inputs[attention_input::kBias + which]);
            if (bias == nullptr) {
                continue;
            }
            const int64_t step = head_.shape().biases[which].column;
            bias += keys.biases[which] + (first_key_ + own_column()) * step;
            if (step != 1) {
                add_bias(addends, bias, step, reached);
            } else if (has_whole_pairs(bias)) {
                add_bias_in_pairs(addends, bias);
            } else {
                add_bias(addends, bias, 1, reached);
            }
        }
    }

    SARDONYX_DEVICE void apply_to_row(Scores& scores, int row, float scale) const {
        const RowKeys& keys = own_row(row);
        const float penalty = keys.seen.penalty;
        const OwnBits clear(clear_[row]);
        const OwnBits reached(head_.is_hiding(penalty) ? clear_[row] : bits_of(KeySpan(keys.seen.reach)));
        float addends[Scores::kPerRow];
#pragma unroll
        for (int index = 0; index < Scores::kPerRow; ++index) {
            addends[index] = clear[index] ? 0 : penalty;
        }
        if (head_.replaces_scores()) {
#pragma unroll
            for (int index = 0; index < Scores::kPerRow; ++index) {
                scores.at(row, index) = clear[index] ? scores.at(row, index) : 0;
            }
        }
        if (has_bias()) {
            add_biases(addends, keys, reached);
            // A score that is NaN would survive the addition.
#pragma unroll
            for (int index = 0; index < Scores::kPerRow; ++index) {
                scores.at(row, index) = head_.is_hiding(addends[index]) ? 0 : scores.at(row, index);
            }
        }
#pragma unroll
        for (int index = 0; index < Scores::kPerRow; ++index) {
            scores.at(row, index) = reached[index] ? scores.at(row, index) * scale + addends[index] : -kInfinity;
        }
    }

    const SharedHead& head_;
    const RowKeys* rows_;
    KeySpan clear_for_all_;

    // Of the tile.
    int first_key_ = 0;
    bool are_all_clear_ = false;
    Bits clear_[Scores::kRows] = {};
};

}  // namespace sardonyx::cuda
