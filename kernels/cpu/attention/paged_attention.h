#pragma once

#include "core/threading/thread_pool.h"
#include "kernels/cpu/attention/page_kernels.h"

namespace sardonyx::cpu {

struct PagedOperands {
    const float* queries;
    const float* keys;
    const float* values;
    const int64_t* first_positions;
    const int64_t* key_bounds;
    const float* sinks;
    const int64_t* pages;
    float* output;
};

/// Each row has a softmax of its own for each page, and those are merged in order. So its result is the same to the bit
/// in a prompt, in a step, in any batch and on any number of threads.
///
/// A run's *rows* are its queries for one shared head, with the heads of each token side by side. Threads share out the
/// pages of a run that has few, and the rows of one that has many.
class PagedAttention {
public:
    /// `inputs` are those of the operator. They and the output have contiguous rows.
    PagedAttention(const PagedAttentionParameters& parameters, std::span<const Geometry> inputs, const Geometry& output,
                   int threads);

    [[nodiscard]] size_t scratch_size() const;

    /// Throws if the runs do not fit the tokens or the pages.
    void run(const PagedOperands& operands, std::byte* scratch, ThreadPool& pool) const;

private:
    class Call;

    /// Of the batch, the heads and the tokens.
    using TokenStrides = std::array<int64_t, 3>;

    PagedAttentionParameters parameters_;
    PageLayout layout_;
    int64_t group_;
    int64_t tokens_;  // Of one entry.
    int64_t all_tokens_;
    int64_t sequences_;
    int64_t page_count_;
    int64_t threads_;
    TokenStrides queries_;
    TokenStrides keys_;
    TokenStrides values_;
    TokenStrides output_;
};

}  // namespace sardonyx::cpu
