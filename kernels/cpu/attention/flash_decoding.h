#pragma once

#include "core/function_ref.h"
#include "kernels/cpu/attention/shared_head.h"
#include "kernels/cpu/attention/workspace.h"

namespace sardonyx::cpu {

/// The online softmax of some rows, over the keys that they have met so far.
struct PartialSums {
    float* sums;  ///< [rows, value size]
    float* largest;
    float* totals;

    static PartialSums take(Workspace& workspace, int64_t rows, int64_t value_size) {
        return {workspace.take(rows, value_size), workspace.take(rows), workspace.take(rows)};
    }
};

/// A few rows of one shared head, as in a decoder's step, on the calling thread. They read the cache where it lies, and
/// each token once for all of them. Several threads may each take a part of the keys, whose sums are then merged.
class FlashDecoding {
public:
    /// The scores of so many keys stay in the first-level cache, and the tokens in the second.
    static constexpr int64_t kBlockKeys = 512;

    /// It has room for `rows` rows.
    FlashDecoding(const AttentionShape& shape, int64_t rows, Workspace& workspace);

    /// Begins on all the rows of a head. Just one of the parts of the keys is to count the sinks.
    void start(const SharedHead& head, const PartialSums& partial, bool with_sinks);

    void attend(const SharedHead& head, KeyRange keys, const PartialSums& partial) const;

    /// Writes the results of a whole head, given the sums of each part of its keys. `part(index)` finds those.
    void finish(const SharedHead& head, int64_t parts, FunctionRef<PartialSums(int64_t)> part);

    /// Hidden keys that lie among visible ones only get a weight of zero, which turns their NaN or infinity into NaN.
    /// If a row's result is so, this computes it again from its visible keys alone.
    void mend(const SharedHead& head, int64_t row);

private:
    void start_rows(const SharedHead& head, int64_t first_row, int64_t rows, const PartialSums& partial,
                    bool with_sinks);
    void write_addends(const SharedHead& head, int64_t index, KeyRange keys, bool with_biases, float* addends) const;
    void attend_to_block(const SharedHead& head, KeyRange keys, const PartialSums& partial) const;
    [[nodiscard]] bool is_hidden_from_all(int64_t place) const;

    /// `addends` is null, or has those of each row for these keys.
    void accumulate(const SharedHead& head, KeyRange keys, const float* addends, const PartialSums& partial) const;

    const AttentionShape& shape_;
    const AttentionKernels& kernels_;
    int64_t first_row_ = 0;
    int64_t rows_ = 0;
    RowKeys* seen_;
    float* queries_;
    float* scores_;  // These two are [rows, kBlockKeys].
    float* addends_;
    float* penalties_;
    float* tokens_;
};

}  // namespace sardonyx::cpu
