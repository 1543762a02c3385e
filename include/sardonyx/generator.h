#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "sardonyx/session.h"

// Later releases may add fields at the end of these structs. So set and read them by name.

namespace sardonyx {

using TokenId = std::int64_t;

struct GeneratorOptions {
    /// The most requests that run together. Others wait their turn.
    int max_batch = 16;

    /// The most tokens of prompts in one step. The default, 0, is 256 on the host and 2,048 on a device.
    int chunk_tokens = 0;

    /// The most bytes in all caches. The default, 0, is half of the host's memory, or whatever a device has.
    std::size_t cache_limit = 0;

    /// How many finished texts keep their cache, for later prompts that begin alike.
    int kept_conversations = 8;

    /// The most tokens in one text. The default, 0, is what the model's folder says, or else 32,768.
    std::int64_t context_length = 0;

    /// float32, float16 or bfloat16, for keys and values that are not quantised. The default is the model's own.
    ElementType cache_type = ElementType::kUndefined;

    /// Whether steps may guess further tokens from repeats in the text, and check them at once.
    bool speculates = true;
};

/// May change the logits of the token that follows `text`. It runs on whichever thread makes the step, and what it
/// throws ends its request alone.
using LogitsHook = std::function<void(std::span<const TokenId> text, std::span<float> logits)>;

struct GenerationRequest {
    std::vector<TokenId> prompt;

    /// The end of the context stops a text too.
    std::int64_t max_tokens = std::numeric_limits<std::int64_t>::max();

    float temperature = 0;   ///< 0 takes the likeliest token.
    std::int64_t top_k = 0;  ///< 0 keeps all.
    float top_p = 1;
    float min_p = 0;
    float repetition_penalty = 1;       ///< For the tokens of the prompt too.
    std::optional<std::uint64_t> seed;  ///< Without one, the system provides it.

    /// They end the text and are not part of it. The default is the model's.
    std::optional<std::vector<TokenId>> stop_tokens;

    int alternatives = 0;        ///< How many of the likeliest tokens to list with each.
    bool scores_prompt = false;  ///< Whether the summary gets the prompt's log-probabilities.
    LogitsHook logits_hook;
};

struct ScoredToken {
    TokenId id = 0;
    float log_probability = 0;  ///< After the hook, and before the penalty, the temperature and the filters.
};

struct GeneratedToken : ScoredToken {
    std::vector<ScoredToken> alternatives;  ///< The likeliest first.
};

enum class FinishReason : std::uint8_t { kUnfinished, kStopToken, kLength, kCancelled, kError };

struct GenerationSummary {
    FinishReason finish_reason = FinishReason::kUnfinished;
    std::int64_t reused_tokens = 0;               ///< Of the prompt, that were in a cache already.
    std::int64_t drafted_tokens = 0;              ///< That speculation guessed,
    std::int64_t accepted_tokens = 0;             ///< and guessed right.
    std::vector<float> prompt_log_probabilities;  ///< Of each token but the first.
};

/// One request as it runs. It keeps its generator alive, and destroying it cancels the request. Any thread may use it.
class SARDONYX_API Generation {
public:
    Generation(Generation&& other) noexcept;
    Generation& operator=(Generation&& other) noexcept;
    ~Generation();

    /// The next token, or nothing at the end. If none is ready, the caller makes steps for the whole batch, or waits
    /// for the thread that does. It throws the request's error once the tokens before that have been taken.
    ///
    /// `is_interrupted` is asked about every 20 ms. If it returns true, this throws `kCancelled` and no request is
    /// harmed.
    std::optional<GeneratedToken> next(const std::function<bool()>& is_interrupted = nullptr);

    /// Whether `next` would return at once.
    [[nodiscard]] bool is_ready() const;

    /// Drops the tokens that have not been taken, and makes no more. A request that has ended keeps its reason.
    void cancel() noexcept;

    [[nodiscard]] GenerationSummary summary() const;

private:
    friend class Generator;
    struct State;

    explicit Generation(std::unique_ptr<State> state);

    std::unique_ptr<State> state_;
};

/// A decoder with its KV caches, which serves any number of requests and threads. It starts no thread of its own.
/// Copies refer to the same generator.
class SARDONYX_API Generator {
public:
    /// `model` is a folder from onnxruntime-genai's builder, Optimum or onnx-community, or an ONNX file.
    explicit Generator(const std::filesystem::path& model, const GeneratorOptions& options = {},
                       const SessionOptions& session_options = {},
                       const Environment& environment = Environment::default_environment());

    Generator(const Generator&) = default;
    Generator& operator=(const Generator&) = default;
    ~Generator() = default;

    /// Queues a request, which joins the next step that has room. Throws if it is wrong or could never fit.
    [[nodiscard]] Generation start(GenerationRequest request) const;

    /// Runs a request to its end.
    [[nodiscard]] std::vector<TokenId> generate(GenerationRequest request) const;

    /// Makes one step, for a server with a loop of its own. Returns false if there was no request.
    bool step() const;  // NOLINT(modernize-use-nodiscard)

    /// Forgets the finished conversations, and gives the system the working memory.
    void release_memory() const;

    /// What all caches hold now.
    [[nodiscard]] std::size_t cache_bytes() const noexcept;

    [[nodiscard]] std::int64_t vocabulary_size() const noexcept;
    [[nodiscard]] std::int64_t context_length() const noexcept;
    [[nodiscard]] const std::vector<TokenId>& stop_tokens() const noexcept;

    /// Where the model's settings are, and so its tokenizer.
    [[nodiscard]] const std::filesystem::path& folder() const noexcept;

    /// Whether requests share steps. For some models they can only take turns.
    [[nodiscard]] bool batches() const noexcept;

    /// For its placement and its profiles. Its inputs are the generator's own, so do not run it.
    [[nodiscard]] const Session& session() const noexcept;

private:
    friend class Generation;
    class State;

    std::shared_ptr<State> state_;
};

}  // namespace sardonyx
