#pragma once

#include <deque>
#include <functional>

#include "generation/conversations.h"

namespace sardonyx::generation {

/// Decides which sequences take part in each step, and keeps their caches under the limit. When memory runs out,
/// finished conversations go first. Then the sequence that came last gives up its cache and waits, to compute it again
/// later. One thread may use it at a time.
class Scheduler {
public:
    Scheduler(const Decoder& decoder, CacheMemory& memory, const GeneratorOptions& options);

    /// Throws if a prompt of this length could never fit. Any thread may ask.
    void require_room_for(int64_t length) const;

    void add(std::unique_ptr<Sequence> sequence) { waiting_.push_back(std::move(sequence)); }

    /// Returns false if there was nothing to do. It throws only if it is interrupted.
    bool step(const std::function<bool()>& is_interrupted);

    void forget_conversations();

private:
    struct Turn {
        Sequence* sequence;
        Run run;
    };

    void retire_finished();
    void admit();
    [[nodiscard]] size_t claim_of(const Sequence& sequence) const;
    std::vector<Turn> choose_turns();
    bool make_room(Turn& turn);
    bool try_to_reserve(const Run& run);
    void run(std::span<Turn> turns, const std::function<bool()>& is_interrupted);

    const Decoder& decoder_;
    CacheMemory& memory_;
    size_t max_batch_;
    int64_t chunk_;
    size_t limit_;
    size_t usable_;  // Less than the limit, for as long as the system has refused more.
    bool speculates_;
    std::deque<std::unique_ptr<Sequence>> waiting_;
    std::vector<std::unique_ptr<Sequence>> running_;  // In the order in which they came.
    Conversations conversations_;
    RowCost row_cost_;
    size_t steps_ = 0;
};

}  // namespace sardonyx::generation
