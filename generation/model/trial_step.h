#pragma once

#include <optional>
#include <vector>

#include "generation/model/decoder_interface.h"
#include "providers/provider.h"

namespace sardonyx::generation {

/// One step of a decoder, gone through without its weights. It knows the shapes, and the values that follow from the
/// positions alone, such as masks. That tells what a graph means, however its exporter has spelled it.
class TrialStep {
public:
    TrialStep(const Graph& graph, const DecoderInterface& interface, int64_t past_length, int64_t token_count,
              const Provider& provider, ThreadPool& pool);

    [[nodiscard]] int64_t past_length() const { return past_length_; }
    [[nodiscard]] int64_t token_count() const { return token_count_; }
    [[nodiscard]] int64_t length() const { return past_length_ + token_count_; }

    [[nodiscard]] const Facts& facts_of(const Edge& edge) const {
        return edge.is_constant() ? edge.facts : facts_[edge.id()];
    }

    /// Nothing if it depends on the tokens or the past, is large, or cannot be computed.
    std::optional<Tensor> value_of(const Edge& edge);

    /// Empty unless it has a value.
    Integers integers_of(const Edge& edge);

    /// Those of the step's tokens.
    [[nodiscard]] Integers positions() const;

private:
    void infer(const Node& node);
    bool compute(const Edge& edge, int depth);
    [[nodiscard]] std::vector<const Facts*> inputs_of(const Node& node) const;

    int64_t past_length_;
    int64_t token_count_;
    const Provider& provider_;
    ThreadPool& pool_;
    std::vector<Facts> facts_;  // These two are by edge.
    std::vector<bool> was_tried_;
};

}  // namespace sardonyx::generation
