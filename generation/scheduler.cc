#include "generation/scheduler.h"

#include <algorithm>
#include <chrono>
#include <limits>

#include "core/fail.h"
#include "core/platform/process.h"

namespace sardonyx::generation {
namespace {

// From these sizes on, the products of a chunk are bound by arithmetic.
constexpr int64_t kHostChunk = 256;
constexpr int64_t kDeviceChunk = 2048;

int64_t chunk_for(const Decoder& decoder, const GeneratorOptions& options) {
    const int64_t usual = decoder.device() != nullptr ? kDeviceChunk : kHostChunk;
    return decoder.layout().takes_one_token ? 1 : options.chunk_tokens > 0 ? options.chunk_tokens : usual;
}

size_t limit_for(const Decoder& decoder, const GeneratorOptions& options) {
    const size_t usual =
        decoder.device() != nullptr ? std::numeric_limits<size_t>::max() / 2 : physical_memory_bytes() / 2;
    return options.cache_limit > 0 ? options.cache_limit : usual;
}

/// The error that a handler has caught, as an `Error` if it is one of ours.
std::exception_ptr caught_error() {
    try {
        throw;
    } catch (const std::bad_alloc&) {
        return std::make_exception_ptr(Error(ErrorCode::kOutOfMemory, "out of memory"));
    } catch (const std::exception&) {
        return std::current_exception();
    }
}

}  // namespace

Scheduler::Scheduler(const Decoder& decoder, CacheMemory& memory, const GeneratorOptions& options)
    : decoder_(decoder),
      memory_(memory),
      max_batch_(static_cast<size_t>(options.max_batch)),
      chunk_(chunk_for(decoder, options)),
      limit_(limit_for(decoder, options)),
      usable_(limit_),
      speculates_(options.speculates && decoder.can_check_drafts()),
      conversations_(static_cast<size_t>(options.kept_conversations)) {}

void Scheduler::require_room_for(int64_t length) const {
    if (const size_t bytes = memory_.bytes_for(length, chunk_); bytes > limit_) {
        fail(ErrorCode::kOutOfMemory, "a prompt of {} tokens needs a cache of {} bytes, but the limit is {}", length,
             bytes, limit_);
    }
}

void Scheduler::forget_conversations() {
    retire_finished();
    while (conversations_.forget_oldest()) {
    }
}

bool Scheduler::step(const std::function<bool()>& is_interrupted) {
    retire_finished();
    admit();
    if (running_.empty()) {
        return false;
    }
    std::vector<Turn> turns = choose_turns();
    // Making room takes caches only from later sequences, which then have no turn.
    for (size_t index = 0; index < turns.size(); ++index) {
        if (!make_room(turns[index])) {
            turns.erase(turns.begin() + static_cast<std::ptrdiff_t>(index), turns.end());
        }
    }
    if (!turns.empty()) {
        run(turns, is_interrupted);
    }
    ++steps_;
    retire_finished();
    return true;
}

void Scheduler::retire_finished() {
    const auto is_finished = [](const std::unique_ptr<Sequence>& sequence) { return sequence->is_finished(); };
    std::erase_if(waiting_, is_finished);
    for (std::unique_ptr<Sequence>& sequence : running_) {
        if (is_finished(sequence)) {
            conversations_.keep(*sequence);
            sequence.reset();
        }
    }
    std::erase(running_, nullptr);
    usable_ = running_.empty() ? limit_ : usable_;
}

/// Computing a cache again gives the same bits only where requests can be batched. Others claim all that they may need.
size_t Scheduler::claim_of(const Sequence& sequence) const {
    const bool can_be_repeated = decoder_.batching() != Batching::kNone;
    return std::min(memory_.bytes_for(can_be_repeated ? sequence.length() + 1 : sequence.max_length(), chunk_),
                    usable_);
}

void Scheduler::admit() {
    size_t claimed = 0;
    for (const std::unique_ptr<Sequence>& sequence : running_) {
        claimed += claim_of(*sequence);
    }
    while (!waiting_.empty() && running_.size() < max_batch_ &&
           claim_of(*waiting_.front()) <= usable_ - std::min(claimed, usable_)) {
        claimed += claim_of(*waiting_.front());
        const bool may_share = decoder_.batching() != Batching::kNone;
        conversations_.find_prefix(*waiting_.front(), std::span(running_).first(may_share ? running_.size() : 0));
        running_.push_back(std::move(waiting_.front()));
        waiting_.pop_front();
    }
}

std::vector<Scheduler::Turn> Scheduler::choose_turns() {
    // The sequence that leads takes with it those that can share its step. Leading goes round, so that none starves.
    const Sequence* leader = running_[steps_ % running_.size()].get();
    const Batching batching = decoder_.batching();
    if (batching == Batching::kUniform && leader->pending() > 1) {
        leader = std::ranges::find_if(running_, [](const auto& sequence) { return sequence->pending() > 1; })->get();
    }
    std::vector<Sequence*> chosen;
    for (const std::unique_ptr<Sequence>& sequence : running_) {
        const bool is_uniform = batching == Batching::kUniform && leader->pending() == 1 && sequence->pending() == 1;
        if (sequence.get() == leader ||
            ((batching == Batching::kRagged || is_uniform) && sequence->cache.is_long() == leader->cache.is_long())) {
            chosen.push_back(sequence.get());
        }
    }
    const auto is_decoding = [](const Sequence* sequence) { return sequence->pending() == 1; };
    const bool may_draft = speculates_ && std::ranges::all_of(chosen, is_decoding) &&
                           (batching == Batching::kRagged || chosen.size() == 1);
    std::vector<Turn> turns;
    int64_t budget = chunk_;
    for (Sequence* sequence : chosen) {
        if (is_decoding(sequence)) {
            const std::vector<TokenId> draft =
                may_draft ? sequence->draft(row_cost_.among(std::ssize(chosen))) : std::vector<TokenId>();
            turns.push_back({sequence, sequence->next_run(1, draft)});
        } else if (budget > 0) {
            turns.push_back({sequence, sequence->next_run(budget, {})});
            budget -= std::ssize(turns.back().run.tokens);
        }
    }
    return turns;
}

bool Scheduler::try_to_reserve(const Run& run) {
    const int64_t end = run.cache->length() + std::ssize(run.tokens);
    if (memory_.used() + run.cache->bytes_to_reach(end) > usable_) {
        return false;
    }
    try {
        run.cache->reserve(end);
        return true;
    } catch (const Error& error) {
        if (error.code() != ErrorCode::kOutOfMemory) {
            throw;
        }
        usable_ = memory_.used();
        return false;
    }
}

bool Scheduler::make_room(Turn& turn) {
    const auto is_running = [&] {
        return std::ranges::count(running_, turn.sequence, &std::unique_ptr<Sequence>::get) > 0;
    };
    while (is_running()) {
        if (try_to_reserve(turn.run)) {
            return true;
        }
        if (std::ssize(turn.run.tokens) > turn.sequence->pending()) {
            turn.run = turn.sequence->next_run(1, {});
        } else if (conversations_.forget_oldest()) {
            continue;
        } else if (running_.size() > 1) {
            running_.back()->drop_cache();
            waiting_.push_front(std::move(running_.back()));
            running_.pop_back();
        } else {
            const std::string message = fmt::format("the cache has no room for a text of {} tokens within {} bytes",
                                                    turn.sequence->length(), usable_);
            turn.sequence->finish(FinishReason::kError,
                                  std::make_exception_ptr(Error(ErrorCode::kOutOfMemory, message)));
            break;
        }
    }
    return false;
}

void Scheduler::run(std::span<Turn> turns, const std::function<bool()>& is_interrupted) {
    std::vector<Run> runs;
    int64_t tokens = 0;
    for (const Turn& turn : turns) {
        runs.push_back(turn.run);
        tokens += std::ssize(turn.run.tokens);
    }
    bool was_interrupted = false;
    const auto are_all_cancelled = [&] { return std::ranges::all_of(turns, &Sequence::is_finished, &Turn::sequence); };
    RunOptions options;
    options.set_interrupt_check(
        [&] { return (was_interrupted = is_interrupted && is_interrupted()) || are_all_cancelled(); });
    const bool is_timed = decoder_.device() == nullptr &&
                          std::ranges::all_of(turns, [](const Turn& turn) { return turn.sequence->pending() == 1; });
    const auto start = std::chrono::steady_clock::now();
    std::optional<StepResult> result;
    try {
        result = decoder_.step(runs, std::ranges::any_of(turns, &Sequence::wants_logits, &Turn::sequence), options);
    } catch (const std::exception&) {
        if (was_interrupted) {
            throw;
        }
        if (turns.size() == 1) {
            return turns.front().sequence->finish(FinishReason::kError, caught_error());
        }
    }
    if (!result) {
        // Alone, the others get past whichever is to blame.
        for (size_t index = 0; index < turns.size() && !are_all_cancelled(); ++index) {
            run(turns.subspan(index, 1), is_interrupted);
        }
        return;
    }
    if (is_timed) {
        row_cost_.observe(tokens, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    int64_t row = 0;
    for (Turn& turn : turns) {
        try {
            turn.sequence->advance(turn.run, *result, row);
        } catch (const std::exception&) {
            turn.sequence->finish(FinishReason::kError, caught_error());
        }
        row += std::ssize(turn.run.rows);
    }
}

}  // namespace sardonyx::generation
