#pragma once

#include <list>
#include <memory>
#include <span>

#include "generation/sequence.h"

namespace sardonyx::generation {

/// The caches of the latest finished texts, from which a prompt that begins alike takes its start.
class Conversations {
public:
    explicit Conversations(size_t most) : most_(most) {}

    /// Takes the sequence's cache.
    void keep(Sequence& finished);

    /// Gives a sequence the longest start that one of these or of the `running` has.
    void find_prefix(Sequence& sequence, std::span<const std::unique_ptr<Sequence>> running);

    /// Returns false if there is none.
    bool forget_oldest();

private:
    struct Conversation {
        std::vector<TokenId> text;
        KvCache cache;
    };

    size_t most_;
    std::list<Conversation> kept_;  // The latest first.
};

}  // namespace sardonyx::generation
