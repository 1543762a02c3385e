#pragma once

#include <span>
#include <vector>

#include "generation/kv_cache.h"
#include "kernels/common/token_sampling.h"

namespace sardonyx::generation {

/// How texts can share a step.
enum class Batching : std::uint8_t {
    kNone,
    kUniform,  ///< If they have equally many tokens, as entries of a batch.
    kRagged,   ///< With any numbers of tokens, one run after another.
};

/// How to choose the token after one row.
struct RowSampling {
    SamplingNumbers numbers;
    SamplingCounts counts;
    std::vector<TokenId> penalized;
};

/// What one text brings to a step.
struct Run {
    KvCache* cache;                 ///< With room reserved for the tokens.
    std::vector<TokenId> tokens;    ///< They follow those in the cache.
    std::vector<RowSampling> rows;  ///< For so many of the last tokens.
};

/// Each has a row for each row of each run, in turn.
struct StepResult {
    Tensor tokens;
    Tensor log_probabilities;
    std::optional<Tensor> logits;
};

/// A session whose graph makes a generator's steps.
class Decoder {
public:
    Decoder(const ModelFolder& folder, const GeneratorOptions& options, SessionOptions session_options,
            const Environment& environment);

    [[nodiscard]] const Session& session() const { return session_; }
    [[nodiscard]] const StepLayout& layout() const { return layout_; }
    [[nodiscard]] int64_t context_length() const { return context_length_; }
    [[nodiscard]] Batching batching() const { return batching_; }

    /// Where the caches lie, or null for the host.
    [[nodiscard]] DeviceContext* device() const { return device_; }

    /// Whether tokens can be tried and taken back. On the host, that must also change no bit of the others' results.
    [[nodiscard]] bool can_check_drafts() const;

    /// It leaves the caches' lengths to the caller. If it throws, they are as good as before.
    [[nodiscard]] StepResult step(std::span<const Run> runs, bool wants_logits, const RunOptions& options) const;

private:
    void bind_tokens(std::span<const Run> runs, IoBinding& binding) const;
    void bind_pages(std::span<const Run> runs, IoBinding& binding) const;
    void bind_tensors(std::span<const Run> runs, IoBinding& binding) const;

    int64_t context_length_;
    StepLayout layout_;
    Session session_;
    DeviceContext* device_;
    Batching batching_;
};

}  // namespace sardonyx::generation
