#pragma once

#include <span>

#include "core/function_ref.h"
#include "core/tensor/geometry.h"

namespace sardonyx::cpu {

/// Multiplies each row with the matrices of the groups that it picks, as in a mixture of experts. The rows that pick
/// one group are gathered and multiplied together, so a matrix is read once for many of them, and not at all if none
/// does.
class GroupBatches {
public:
    /// All are dense and row-major.
    struct Operands {
        const void* rows;
        const void* picks;
        const void* bias;  ///< It may be null.
        void* output;
    };

    struct Batch {
        int64_t group;
        bool is_first_of_group;
        int64_t count;
        const void* rows;
        void* results;
    };

    /// `weights` is [groups, depth, columns] of float32 or float64, and `picks` is [rows, choices].
    GroupBatches(const Geometry& weights, const Geometry& picks);

    /// In one batch.
    [[nodiscard]] int64_t most_rows() const;

    /// A multiple of the alignment, so that more may follow.
    [[nodiscard]] size_t scratch_size() const { return scratch_size_; }

    /// Throws for a pick that is not the number of a group.
    void run(const Operands& operands, std::byte* scratch, FunctionRef<void(const Batch&)> multiply) const;

private:
    template <typename T>
    void run_group(int64_t group, std::span<const int64_t> picks, const Operands& operands, std::byte* scratch,
                   FunctionRef<void(const Batch&)> multiply) const;

    Geometry weights_;
    Geometry picks_;
    size_t rows_offset_;  // In the scratch memory, behind the order of the picks.
    size_t results_offset_;
    size_t scratch_size_;
};

}  // namespace sardonyx::cpu
