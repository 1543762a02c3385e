#include "generation/model/paging.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/nn/attention.h"

namespace sardonyx::generation {
namespace {

using enum attention_input::Index;

constexpr size_t kRotaryPositionsInput = 3;

/// The pair whose tokens these are. A lowering may have cut the unused room off them.
const CachePair* pair_behind(const Edge* tokens, const DecoderInterface& interface, Trials& trials) {
    if (const Node* cut = tokens->producer(); cut != nullptr && cut->is("Slice")) {
        const auto cuts_nothing = [&](const TrialStep& trial) {
            const Facts& facts = trial.facts_of(*tokens);
            return facts.shape && are_constant(*facts.shape) && facts.shape == trial.facts_of(*cut->input(0)).shape;
        };
        tokens = cuts_nothing(trials.prompt) && cuts_nothing(trials.last_token) ? cut->input(0) : tokens;
    }
    const auto found = std::ranges::find(interface.pairs, tokens->producer(), &CachePair::update);
    return found != interface.pairs.end() && found->update != nullptr ? &*found : nullptr;
}

/// What a mask or a bias makes of each key for one query, in every head alike. False if it does more than hide some.
bool apply_mask(const Tensor& mask, const AttentionParameters& parameters, int64_t query, int64_t queries,
                std::vector<bool>& is_seen) {
    const std::span<const int64_t> shape = mask.shape();
    const int64_t columns = shape.empty() ? 1 : shape.back();
    const int64_t rows = shape.size() < 2 ? 1 : shape[shape.size() - 2];
    if ((columns != 1 && columns < std::ssize(is_seen)) || (rows != 1 && rows != queries)) {
        return false;
    }
    const bool is_bias = mask.type() != ElementType::kBool;
    const std::vector<double> numbers = to_doubles(mask);
    for (size_t index = 0; index < numbers.size(); ++index) {
        if (numbers[index] != numbers[index % static_cast<size_t>(rows * columns)]) {
            return false;
        }
    }
    for (int64_t key = 0; key < std::ssize(is_seen); ++key) {
        const double number = numbers[query % rows * columns + key % columns];
        const double addend = is_bias ? number : number != 0 ? 0 : parameters.penalty;
        if (addend != 0 && !(addend <= kUsualPaddingPenalty)) {
            return false;
        }
        is_seen[key] = is_seen[key] && addend == 0;
    }
    return true;
}

/// The keys that a query sees. Nothing unless they are one stretch, with no bias.
std::optional<KeyRange> keys_seen_by(const Node& attention, bool slides, int64_t query, TrialStep& trial) {
    const auto& parameters = attention.parameters.as<AttentionParameters>();
    // The lowering of a sliding cache counts from its first slot, and means the same.
    const auto listed = [&](size_t input, int64_t usual, int64_t otherwise) {
        const Edge* edge = attention.input(input);
        return slides ? Integers{usual} : edge != nullptr ? trial.integers_of(*edge) : Integers{otherwise};
    };
    const Integers first_positions = listed(kFirstPositions, trial.past_length(), 0);
    const Integers bounds = listed(kKeyBounds, trial.length(), trial.length());
    if (first_positions.size() != 1 || bounds.size() != 1) {
        return std::nullopt;
    }
    const KeyRange window =
        parameters.window.seen_by(query, trial.token_count(), first_positions[0]).within({0, bounds[0]});
    std::vector<bool> is_seen(window.end, true);
    std::fill_n(is_seen.begin(), window.begin, false);
    bool is_masked = false;
    for (const size_t input : {kMask, kBias, kSecondBias}) {
        if (const Edge* edge = attention.input(input)) {
            const std::optional<Tensor> mask = trial.value_of(*edge);
            if (!mask || !apply_mask(*mask, parameters, query, trial.token_count(), is_seen)) {
                return std::nullopt;
            }
            is_masked = true;
        }
    }
    if (!is_masked) {
        return window;
    }
    const auto first = std::find(is_seen.begin(), is_seen.end(), true);
    const auto end = std::find(first, is_seen.end(), false);
    const bool is_one_stretch = std::find(end, is_seen.end(), true) == is_seen.end();
    return is_one_stretch ? std::optional(KeyRange{first - is_seen.begin(), end - is_seen.begin()}) : std::nullopt;
}

/// How many earlier keys each query sees. Nothing unless that is all there is to say.
std::optional<int64_t> window_of(const Node& attention, bool slides, bool may_lack_causality, Trials& trials) {
    const std::optional<KeyRange> last = keys_seen_by(attention, slides, 0, trials.last_token);
    if (!last || last->empty() || last->end != trials.last_token.length()) {
        return std::nullopt;
    }
    const int64_t behind = last->begin > 0 ? last->size() - 1 : KeyWindow::kUnbounded;
    for (int64_t query = 0; query < trials.prompt.token_count(); ++query) {
        const std::optional<KeyRange> seen = keys_seen_by(attention, slides, query, trials.prompt);
        if (!seen || seen->begin != std::max<int64_t>(query - behind, 0) ||
            (seen->end != query + 1 && !may_lack_causality)) {
            return std::nullopt;
        }
    }
    return behind;
}

class PagingSearch {
public:
    PagingSearch(const Graph& graph, const DecoderInterface& interface, Trials& trials)
        : graph_(graph), interface_(interface), trials_(trials), follows_length_(graph.edge_count()) {}

    Paging run(const std::optional<LengthSwitch>& length_switch, bool may_lack_causality) && {
        for (const Node& node : graph_.nodes()) {
            if (node.is(kAttention) && paging_.obstacle.empty()) {
                add_layer(node, may_lack_causality);
            }
        }
        const auto has_update = [](const CachePair& pair) { return pair.update != nullptr; };
        if (paging_.obstacle.empty() &&
            (paging_.layers.empty() ||
             std::ranges::count_if(interface_.pairs, has_update) != 2 * std::ssize(paging_.layers))) {
            paging_.obstacle = "its caches are not each read by one attention of a known form";
        }
        if (paging_.obstacle.empty()) {
            mark_what_follows_length();
            find_positions(length_switch ? length_switch->condition : nullptr);
        }
        return paging_.obstacle.empty() ? std::move(paging_) : Paging{.obstacle = paging_.obstacle};
    }

private:
    void add_layer(const Node& node, bool may_lack_causality) {
        const CachePair* keys = pair_behind(node.input(kKeys), interface_, trials_);
        const CachePair* values = pair_behind(node.input(kValues), interface_, trials_);
        if (keys == nullptr || values == nullptr || keys == values || !has_fresh_tokens(node, *keys) ||
            !has_fresh_tokens(node, *values) || keys->empty_shape[1] != values->empty_shape[1] ||
            keys->past->facts.type != values->past->facts.type) {
            paging_.obstacle = fmt::format("{} does not read just a past and its fresh tokens", node.origin);
            return;
        }
        const std::optional<int64_t> behind = window_of(node, !keys->grows, may_lack_causality, trials_);
        if (!behind) {
            paging_.obstacle = fmt::format("the mask or bias of {} is more than causality and a window", node.origin);
            return;
        }
        const auto& given = node.parameters.as<AttentionParameters>();
        const PageLayout layout{keys->empty_shape[1], keys->empty_shape[3], values->empty_shape[3],
                                keys->past->facts.type};
        const auto usual_scale = static_cast<float>(1 / std::sqrt(static_cast<double>(layout.key_size)));
        paging_.layers[&node] = {keys->update->input(1),
                                 values->update->input(1),
                                 layout,
                                 {given.scale.value_or(usual_scale), given.softcap, *behind}};
    }

    /// A layer that reads another's cache has none.
    [[nodiscard]] bool has_fresh_tokens(const Node& attention, const CachePair& pair) const {
        const TrialStep& trial = trials_.prompt;
        const Facts& queries = trial.facts_of(*attention.input(kQueries));
        return queries.rank() == 4 && queries.dim(2) == trial.token_count() &&
               trial.facts_of(*pair.update->input(1)).dim(2) == trial.token_count();
    }

    void mark_what_follows_length() {
        if (interface_.mask != nullptr) {
            follows_length_[interface_.mask->id()] = true;
        }
        for (const CachePair& pair : interface_.pairs) {
            follows_length_[pair.past->id()] = pair.update != nullptr;
        }
        for (const Node& node : graph_.nodes()) {
            const bool follows = std::ranges::any_of(
                node.inputs(), [&](const Edge* input) { return input != nullptr && follows_length_[input->id()]; });
            for (const Edge* output : node.outputs()) {
                follows_length_[output->id()] = follows;
            }
        }
    }

    bool lists_positions(const Edge& edge) {
        return follows_length_[edge.id()] && is_integer(edge.facts.type) &&
               trials_.prompt.integers_of(edge) == trials_.prompt.positions() &&
               trials_.last_token.integers_of(edge) == trials_.last_token.positions();
    }

    bool turns_by_positions(const Node& node) {
        const Edge* given = node.is("RotatePairs") ? node.input(kRotaryPositionsInput) : nullptr;
        if (given == nullptr || !follows_length_[given->id()]) {
            return false;
        }
        return lists_positions(*given) || (trials_.prompt.integers_of(*given) == Integers{0} &&
                                           trials_.last_token.integers_of(*given) == trials_.last_token.positions());
    }

    /// Walks back from the outputs, and stops at the positions.
    void find_positions(const Edge* length_condition) {
        std::vector<bool> is_needed(graph_.edge_count());
        is_needed[interface_.logits->id()] = true;
        for (const CachePair& pair : interface_.pairs) {
            is_needed[pair.present->id()] = is_needed[pair.present->id()] || pair.update == nullptr;
        }
        for (const Node& node : graph_.nodes() | std::views::reverse) {
            if (std::ranges::none_of(node.outputs(), [&](const Edge* output) { return is_needed[output->id()]; }) ||
                node.output() == length_condition) {
                continue;
            }
            if (node.outputs().size() == 1 && lists_positions(*node.output())) {
                const std::span<const int64_t> shape = trials_.prompt.value_of(*node.output()).value().shape();
                Integers& sizes = paging_.position_lists[node.output()] = {shape.begin(), shape.end()};
                std::ranges::replace(sizes, trials_.prompt.token_count(), -1);
                continue;
            }
            if (turns_by_positions(node)) {
                paging_.rotations.push_back(&node);
            }
            for (const Edge* input : paging_.inputs_of(node)) {
                if (input != nullptr && input->producer() == nullptr && follows_length_[input->id()]) {
                    paging_.obstacle =
                        fmt::format("{} reads '{}' for more than the positions", node.origin, input->name);
                } else if (input != nullptr) {
                    is_needed[input->id()] = true;
                }
            }
        }
    }

    const Graph& graph_;
    const DecoderInterface& interface_;
    Trials& trials_;
    std::vector<bool> follows_length_;  // By edge: whether it depends on the mask or on a past.
    Paging paging_;
};

}  // namespace

std::vector<const Edge*> Paging::inputs_of(const Node& node) const {
    std::vector<const Edge*> inputs(node.inputs().begin(), node.inputs().end());
    if (const auto layer = layers.find(&node); layer != layers.end()) {
        inputs = {node.input(kQueries), layer->second.fresh_keys, layer->second.fresh_values};
        inputs.resize(kSinks);
        inputs.push_back(node.input(kSinks));
    } else if (node.is("RotatePairs") && std::ranges::count(rotations, &node) > 0) {
        inputs[kRotaryPositionsInput] = nullptr;
    }
    return inputs;
}

std::optional<LengthSwitch> find_length_switch(const Graph& graph, Trials& trials) {
    for (const Node& node : graph.nodes()) {
        const Node* comparison = node.is("If") ? node.input(0)->producer() : nullptr;
        if (comparison == nullptr || !comparison->is("Greater")) {
            continue;
        }
        const std::optional<double> length = comparison->input(1)->facts.single_number();
        const auto is_length = [&](TrialStep& trial) {
            return trial.integers_of(*comparison->input(0)) == Integers{trial.length()};
        };
        if (length && is_length(trials.prompt) && is_length(trials.last_token)) {
            return LengthSwitch{node.input(0), static_cast<int64_t>(*length)};
        }
    }
    return std::nullopt;
}

Paging find_paging(const Graph& graph, const DecoderInterface& interface,
                   const std::optional<LengthSwitch>& length_switch, bool may_lack_causality, Trials& trials) {
    return PagingSearch(graph, interface, trials).run(length_switch, may_lack_causality);
}

}  // namespace sardonyx::generation
