#pragma once

#include <memory>

#include "kernels/cuda/gemm/epilogue.h"
#include "kernels/cuda/gemm/split_policy.h"

namespace sardonyx::cuda {

class BlasAlgorithms;

/// Rounds a number of rows up, by at most an eighth unless they are so few that a product takes no longer for it.
int64_t row_bucket(int64_t rows);

/// Matrix products on cuBLASLt. Any thread may use it, and it must outlive its jobs.
class Blas {
public:
    Blas(int device, bool use_tf32, const SplitPolicy& split_policy);
    ~Blas();

    /// Whether a [batch, rows, columns] can be read where it lies.
    static bool can_read(const Geometry& matrices);

    /// Multiplies two such stacks, of which neither is empty, into a row-major one. The library's heuristic is asked
    /// once for each bucket of rows.
    ///
    /// Where the queue's slack allows, a product that starts the first output is queued with all the rows of its
    /// bucket, and so overwrites what follows it. Then every size in the bucket makes the same call.
    std::optional<Job> plan(const Geometry& left, const Geometry& right, const Epilogue& epilogue);

    /// The same for factors of 16 bits, with the sums left in float32.
    std::optional<Job> plan_sums(const Geometry& left, const Geometry& right);

    [[nodiscard]] SplitPolicy& split_policy() { return split_policy_; }

private:
    std::unique_ptr<BlasAlgorithms> algorithms_;
    bool use_tf32_;
    SplitPolicy split_policy_;
};

}  // namespace sardonyx::cuda
