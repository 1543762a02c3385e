#include "sardonyx/generator.h"

#include <cmath>
#include <condition_variable>
#include <thread>

#include "core/fail.h"
#include "generation/scheduler.h"
#include "kernels/common/random_bits.h"

namespace sardonyx {
namespace {

using generation::TokenStream;

const GeneratorOptions& checked(const GeneratorOptions& options) {
    require(options.max_batch > 0, "max_batch must be positive, not {}", options.max_batch);
    require(options.chunk_tokens >= 0 && options.kept_conversations >= 0 && options.context_length >= 0,
            "chunk_tokens, kept_conversations and context_length cannot be negative");
    const ElementType type = options.cache_type;
    require(type == ElementType::kUndefined || (is_float(type) && bit_width(type) <= 32),
            "cache_type must be float32, float16 or bfloat16, not {}", type_name(type));
    return options;
}

void check(const GenerationRequest& request, int64_t vocabulary, int64_t context_length) {
    const int64_t length = std::ssize(request.prompt);
    require(length > 0, "the prompt has no token");
    require(length + std::min<int64_t>(request.max_tokens, 1) <= context_length,
            "a prompt of {} tokens leaves no room in the model's context of {}", length, context_length);
    for (const TokenId token : request.prompt) {
        require(token >= 0 && token < vocabulary, "the prompt has the token {}, but the vocabulary has {}", token,
                vocabulary);
    }
    require(request.max_tokens >= 0 && request.top_k >= 0 && request.alternatives >= 0,
            "max_tokens, top_k and alternatives cannot be negative");
    require(request.temperature >= 0 && std::isfinite(request.temperature), "the temperature cannot be {}",
            request.temperature);
    require(request.top_p >= 0 && request.top_p <= 1, "top_p must be from 0 to 1, not {}", request.top_p);
    require(request.min_p >= 0 && request.min_p <= 1, "min_p must be from 0 to 1, not {}", request.min_p);
    require(request.repetition_penalty > 0 && std::isfinite(request.repetition_penalty),
            "the repetition penalty cannot be {}", request.repetition_penalty);
}

generation::ModelFolder open_folder(const std::filesystem::path& model) {
    try {
        return generation::ModelFolder(model);
    } catch (const std::filesystem::filesystem_error& error) {
        fail(ErrorCode::kFileError, "cannot open '{}': {}", model.string(), error.code().message());
    }
}

}  // namespace

/// The scheduler belongs to one thread at a time, which holds no lock meanwhile.
class [[gnu::visibility("hidden")]] Generator::State {
public:
    State(const std::filesystem::path& model, const GeneratorOptions& options, const SessionOptions& session_options,
          const Environment& environment)
        : folder(open_folder(model)),
          decoder(folder, options, session_options, environment),
          memory(decoder.layout(), decoder.device()),
          scheduler_(decoder, memory, options) {}

    std::shared_ptr<TokenStream> start(GenerationRequest request) {
        check(request, decoder.layout().vocabulary, decoder.context_length());
        scheduler_.require_room_for(std::ssize(request.prompt));
        request.seed = request.seed ? *request.seed : first_random_place(std::nullopt);
        request.stop_tokens = request.stop_tokens.value_or(folder.stop_tokens);
        auto stream = std::make_shared<TokenStream>();
        auto sequence =
            std::make_unique<generation::Sequence>(std::move(request), decoder.context_length(), memory, stream);
        const std::scoped_lock lock(mutex_);
        arrivals_.push_back(std::move(sequence));
        return stream;
    }

    /// Calls `use` once no other thread has the scheduler, unless `is_done` holds before that.
    void with_scheduler(FunctionRef<void(generation::Scheduler&)> use, FunctionRef<bool()> is_done,
                        const std::function<bool()>& is_interrupted) {
        constexpr std::chrono::milliseconds kPollingInterval{20};
        std::unique_lock lock(mutex_);
        require(owner_ != std::this_thread::get_id(), "a hook cannot wait for its own generator");
        while (!released_.wait_for(lock, kPollingInterval, [&] { return owner_ == std::thread::id() || is_done(); })) {
            lock.unlock();
            if (is_interrupted && is_interrupted()) {
                fail(ErrorCode::kCancelled, "the wait for a token was interrupted");
            }
            lock.lock();
        }
        if (is_done()) {
            return;
        }
        std::vector<std::unique_ptr<generation::Sequence>> arrived = std::exchange(arrivals_, {});
        owner_ = std::this_thread::get_id();
        lock.unlock();
        const std::unique_ptr<State, Release> ownership(this);
        for (std::unique_ptr<generation::Sequence>& sequence : arrived) {
            scheduler_.add(std::move(sequence));
        }
        use(scheduler_);
    }

    const generation::ModelFolder folder;
    const generation::Decoder decoder;
    generation::CacheMemory memory;

private:
    struct Release {
        void operator()(State* state) const {
            const std::scoped_lock lock(state->mutex_);
            state->owner_ = {};
            state->released_.notify_all();
        }
    };

    generation::Scheduler scheduler_;
    std::mutex mutex_;  // For the rest.
    std::condition_variable released_;
    std::thread::id owner_;
    std::vector<std::unique_ptr<generation::Sequence>> arrivals_;
};

struct [[gnu::visibility("hidden")]] Generation::State {
    Generator generator;
    std::shared_ptr<TokenStream> stream;
};

Generation::Generation(std::unique_ptr<State> state) : state_(std::move(state)) {}

Generation::Generation(Generation&& other) noexcept = default;

Generation& Generation::operator=(Generation&& other) noexcept {
    const Generation replaced(std::exchange(state_, std::move(other.state_)));
    return *this;
}

Generation::~Generation() {
    cancel();
}

bool Generation::is_ready() const {
    TokenStream& stream = *state_->stream;
    const std::scoped_lock lock(stream.mutex);
    return !stream.tokens.empty() || stream.summary.finish_reason != FinishReason::kUnfinished;
}

std::optional<GeneratedToken> Generation::next(const std::function<bool()>& is_interrupted) {
    TokenStream& stream = *state_->stream;
    while (true) {
        {
            const std::scoped_lock lock(stream.mutex);
            if (stream.is_cancelled) {
                return std::nullopt;
            }
            if (!stream.tokens.empty()) {
                GeneratedToken token = std::move(stream.tokens.front());
                stream.tokens.pop_front();
                return token;
            }
            if (stream.error) {
                std::rethrow_exception(stream.error);
            }
            if (stream.summary.finish_reason != FinishReason::kUnfinished) {
                return std::nullopt;
            }
        }
        state_->generator.state_->with_scheduler(
            [&](generation::Scheduler& scheduler) { scheduler.step(is_interrupted); }, [&] { return is_ready(); },
            is_interrupted);
        // Steps that are each too short to ask may add up to a long wait.
        if (!is_ready() && is_interrupted && is_interrupted()) {
            fail(ErrorCode::kCancelled, "the wait for a token was interrupted");
        }
    }
}

void Generation::cancel() noexcept {
    if (state_ == nullptr) {
        return;
    }
    TokenStream& stream = *state_->stream;
    const std::scoped_lock lock(stream.mutex);
    stream.is_cancelled = true;
    if (stream.summary.finish_reason == FinishReason::kUnfinished) {
        stream.summary.finish_reason = FinishReason::kCancelled;
    }
}

GenerationSummary Generation::summary() const {
    const std::scoped_lock lock(state_->stream->mutex);
    return state_->stream->summary;
}

Generator::Generator(const std::filesystem::path& model, const GeneratorOptions& options,
                     const SessionOptions& session_options, const Environment& environment)
    : state_(std::make_shared<State>(model, checked(options), session_options, environment)) {}

Generation Generator::start(GenerationRequest request) const {
    auto state = std::make_unique<Generation::State>(Generation::State{*this});
    state->stream = state_->start(std::move(request));
    return Generation(std::move(state));
}

std::vector<TokenId> Generator::generate(GenerationRequest request) const {
    Generation generation = start(std::move(request));
    std::vector<TokenId> tokens;
    while (const std::optional<GeneratedToken> token = generation.next()) {
        tokens.push_back(token->id);
    }
    return tokens;
}

bool Generator::step() const {
    bool has_worked = false;
    state_->with_scheduler([&](generation::Scheduler& scheduler) { has_worked = scheduler.step(nullptr); },
                           [] { return false; }, nullptr);
    return has_worked;
}

void Generator::release_memory() const {
    state_->with_scheduler([](generation::Scheduler& scheduler) { scheduler.forget_conversations(); },
                           [] { return false; }, nullptr);
    session().release_memory();
}

std::size_t Generator::cache_bytes() const noexcept {
    return state_->memory.used();
}

std::int64_t Generator::vocabulary_size() const noexcept {
    return state_->decoder.layout().vocabulary;
}

std::int64_t Generator::context_length() const noexcept {
    return state_->decoder.context_length();
}

const std::vector<TokenId>& Generator::stop_tokens() const noexcept {
    return state_->folder.stop_tokens;
}

const std::filesystem::path& Generator::folder() const noexcept {
    return state_->folder.folder;
}

bool Generator::batches() const noexcept {
    return state_->decoder.batching() != generation::Batching::kNone;
}

const Session& Generator::session() const noexcept {
    return state_->decoder.session();
}

}  // namespace sardonyx
