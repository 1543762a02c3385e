#include "generation/model/step_graph.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/memory/aligned_memory.h"
#include "generation/model/paging.h"
#include "generation/model/row_selection.h"
#include "graph/builder.h"
#include "graph/ops/axes.h"
#include "graph/ops/nn/generating.h"
#include "kernels/common/token_sampling.h"
#include "optimizer/optimizer.h"
#include "optimizer/passes/passes.h"
#include "providers/cpu/cpu_provider.h"
#include "runtime/placement/evaluation.h"

namespace sardonyx::generation {
namespace {

/// Unlike the usual counts of heads and of rotary streams, so that its axis stands out.
constexpr int64_t kTrialTokens = 5;

/// A window is taken to be shorter, where the context is longer.
constexpr int64_t kLongestTrial = 1 << 20;

/// Asks for attention in every type, whatever provider will run it.
class AttentionTarget final : public Target {
public:
    [[nodiscard]] ElementType working_type(const Node& /*node*/, ElementType type) const override { return type; }
    [[nodiscard]] bool wants_fused(std::string_view /*op*/, ElementType type) const override {
        return is_float(type) && bit_width(type) <= 32;
    }
    [[nodiscard]] std::optional<Layout> fixed_layout(const Node& /*node*/, size_t /*rank*/) const override {
        return std::nullopt;
    }
};

/// Dynamic quantisation takes one range for all rows, and dynamic RoPE the largest position.
bool mixes_rows(const Node& node) {
    return node.is("DynamicQuantizeLinear") || (node.is("ReduceMax") && is_integer(node.output()->facts.type));
}

/// Copies what the step needs into a new graph. That gives each edge true facts, which the old ones no longer are.
class StepGraphWriter {
public:
    StepGraphWriter(const Graph& old, const DecoderInterface& interface, const Paging& paging,
                    const RowSelection& selection, ElementType cache_type)
        : old_(old),
          interface_(interface),
          paging_(paging),
          selection_(selection),
          cache_type_(cache_type),
          copies_(old.edge_count()) {}

    StepLayout write(const std::optional<LengthSwitch>& length_switch, Model& model) {
        add_inputs();
        add_carried_caches();
        if (length_switch) {
            const Edge& condition = *length_switch->condition;
            Edge* is_long = add_input(step_value::kIsLong, ElementType::kBool, {1});
            copies_[condition.id()] =
                builder_.reshape(is_long, builder_.integers(Integers(condition.facts.rank().value_or(0), 1)));
            layout_.switch_length = length_switch->length;
        }
        for (const Node* node : needed_nodes()) {
            copy(*node);
        }
        add_outputs();
        layout_.vocabulary = selection_.vocabulary;
        layout_.takes_batches = paging_.position_lists.empty() && !interface_.tokens->facts.dim(0).is_constant();
        layout_.paging_obstacle = paging_.obstacle;
        model.graph = std::move(graph_);
        model.inputs = std::move(inputs_);
        model.outputs = std::move(outputs_);
        return layout_;
    }

private:
    [[nodiscard]] bool is_paged() const { return !paging_.layers.empty(); }
    [[nodiscard]] bool is_carried(const CachePair& pair) const { return !is_paged() || pair.update == nullptr; }

    /// It then needs the past for nothing else but its shape.
    [[nodiscard]] static bool can_grow_in_place(const CachePair& pair) {
        const auto is_harmless = [&](const Use& use) {
            return use.node == pair.update || use.node->op().reads_only_shape;
        };
        return pair.grows && std::ranges::all_of(pair.past->uses(), is_harmless);
    }

    Edge* add_input(const std::string& name, ElementType type, const Dims& shape) {
        inputs_.push_back({.info = {name, fmt::format("tensor({})", type_name(type)), type}, .type = {type}});
        return graph_.add_input(name, {type, shape});
    }

    void add_output(const std::string& name, Edge* edge) {
        outputs_.push_back({name, fmt::format("tensor({})", type_name(edge->facts.type)), edge->facts.type});
        graph_.add_output(edge);
    }

    Edge* filled(const Edge& like, double number, std::vector<Edge*> sizes) {
        return builder_.add("Expand",
                            {builder_.scalar(number, &like), builder_.add("Concat", std::move(sizes), AlongAxis(0))});
    }

    void add_inputs() {
        constexpr ElementType kIndex = ElementType::kInt64;
        const Dims token_shape{is_paged() ? graph_.new_symbol() : 1, graph_.new_symbol()};
        const Dim sequences = is_paged() ? graph_.new_symbol() : 1;
        copies_[interface_.tokens->id()] =
            builder_.cast(add_input(step_value::kTokens, kIndex, token_shape), interface_.tokens->facts.type);
        positions_ = add_input(step_value::kPositions, kIndex, token_shape);
        first_positions_ = add_input(step_value::kFirstPositions, kIndex, {sequences});
        lengths_ = add_input(step_value::kLengths, kIndex, {sequences});
        rows_ = add_input(step_value::kRows, kIndex, {Dim()});
        for (const Edge* input : interface_.positions) {
            Edge* positions = builder_.cast(positions_, input->facts.type);
            if (input->facts.rank() == 1) {
                positions = builder_.reshape(positions, builder_.integers({-1}));
            } else if (input->facts.rank() == 3) {
                positions = builder_.add(
                    "Expand",
                    {positions, builder_.integers({std::max<int64_t>(input->facts.dim(0).value(), 1), 1, 1})});
            }
            copies_[input->id()] = positions;
        }
        for (const auto& [edge, sizes] : paging_.position_lists) {
            copies_[edge->id()] =
                builder_.reshape(builder_.cast(positions_, edge->facts.type), builder_.integers(sizes));
        }
        if (!is_paged()) {
            capacity_ = add_input(step_value::kCapacity, kIndex, {1});
        }
        if (!is_paged() && interface_.mask != nullptr) {
            copies_[interface_.mask->id()] = filled(*interface_.mask, 1, {builder_.integers({1}), lengths_});
        }
    }

    void add_carried_caches() {
        for (const CachePair& pair : interface_.pairs) {
            if (!is_carried(pair)) {
                continue;
            }
            const Shape& shape = pair.empty_shape;
            Dims declared = to_dims(shape);
            for (size_t axis = 0; axis < shape.size(); ++axis) {
                declared[axis] = shape[axis] == 0 || (axis == 0 && is_paged() && pair.stacks) ? Dim() : declared[axis];
            }
            const bool grows = can_grow_in_place(pair);
            layout_.carried.push_back(
                {pair.name, "next " + pair.name, pair.past->facts.type, shape, grows, pair.stacks});
            Edge* past = copies_[pair.past->id()] = add_input(pair.name, pair.past->facts.type, declared);
            if (grows) {
                buffers_[pair.update] = past;
                copies_[pair.past->id()] = filled(
                    *pair.past, 0, {builder_.integers({1, shape[1]}), first_positions_, builder_.integers({shape[3]})});
            }
        }
    }

    [[nodiscard]] std::vector<const Node*> needed_nodes() const {
        std::vector<bool> is_needed(old_.edge_count());
        is_needed[interface_.logits->id()] = true;
        for (const CachePair& pair : interface_.pairs) {
            is_needed[pair.present->id()] = is_needed[pair.present->id()] || is_carried(pair);
        }
        std::vector<const Node*> nodes;
        for (const Node& node : old_.nodes() | std::views::reverse) {
            const auto is_missing = [&](const Edge* output) {
                return is_needed[output->id()] && copies_[output->id()] == nullptr;
            };
            if (std::ranges::none_of(node.outputs(), is_missing)) {
                continue;
            }
            nodes.push_back(&node);
            for (const Edge* input : paging_.inputs_of(node)) {
                if (input != nullptr) {
                    is_needed[input->id()] = true;
                }
            }
        }
        std::ranges::reverse(nodes);
        return nodes;
    }

    Edge* copy_of(const Edge* edge) {
        if (edge != nullptr && copies_[edge->id()] == nullptr) {
            copies_[edge->id()] = builder_.constant(edge->constant());
            copies_[edge->id()]->name = edge->name;
        }
        return edge != nullptr ? copies_[edge->id()] : nullptr;
    }

    void copy(const Node& node) {
        std::vector<Edge*> inputs;
        std::ranges::transform(paging_.inputs_of(node), std::back_inserter(inputs),
                               [&](const Edge* input) { return copy_of(input); });
        Builder builder(graph_, node.origin);
        std::vector<Edge*> outputs;
        if (const auto layer = paging_.layers.find(&node); layer != paging_.layers.end()) {
            outputs = {add_paged_attention(layer->second, std::move(inputs), builder)};
        } else if (const auto buffer = buffers_.find(&node); buffer != buffers_.end()) {
            buffer->second = builder.add("UpdateCache", {buffer->second, inputs[1], lengths_, capacity_});
            outputs = {builder.add("Slice", {buffer->second, builder.integers({0}), lengths_, builder.integers({2})})};
        } else {
            if (node.is("RotatePairs") && std::ranges::count(paging_.rotations, &node) > 0) {
                inputs.back() = positions_;
            }
            layout_.mixes_rows |= mixes_rows(node);
            outputs = builder.add_like(node, std::move(inputs)).outputs();
        }
        for (size_t index = 0; index < outputs.size(); ++index) {
            const Edge* old = node.outputs()[index];
            outputs[index]->name = old->name;
            copies_[old->id()] = old == selection_.edge ? wanted_rows(outputs[index]) : outputs[index];
        }
    }

    Edge* add_paged_attention(PagedLayer layer, std::vector<Edge*> inputs, Builder& builder) {
        using enum attention_input::Index;
        auto group = std::ranges::find(layout_.page_groups, layer.parameters.behind, &PageGroup::behind);
        if (group == layout_.page_groups.end()) {
            group = layout_.page_groups.insert(group,
                                               {fmt::format("pages {}", page_tables_.size()), layer.parameters.behind});
            page_tables_.push_back(add_input(group->input, ElementType::kInt64, {lengths_->facts.dim(0), Dim()}));
        }
        if (cache_type_ != ElementType::kUndefined && is_float(layer.layout.type)) {
            layer.layout.type = cache_type_;
        }
        layer.parameters.cache_type = layer.layout.type;
        layer.parameters.page_offset = static_cast<int64_t>(group->page_bytes);
        group->page_bytes += aligned_size(layer.layout.byte_size());
        for (const size_t input : {kKeys, kValues}) {
            inputs[input] = builder.cast(inputs[input], inputs[kQueries]->facts.type);
        }
        inputs[kFirstPositions] = first_positions_;
        inputs[kKeyBounds] = lengths_;
        inputs.push_back(page_tables_[group - layout_.page_groups.begin()]);
        return builder.add(kPagedAttention, std::move(inputs), layer.parameters);
    }

    Edge* wanted_rows(Edge* all) {
        Edge* rows = builder_.add("Gather", {builder_.reshape(all, builder_.integers({-1, selection_.width})), rows_});
        return builder_.add("Unsqueeze", {rows, builder_.integers({selection_.keeps_last_token ? 1 : 0})});
    }

    void add_outputs() {
        Edge* logits = builder_.cast(copies_[interface_.logits->id()], ElementType::kFloat32);
        logits = builder_.reshape(logits, builder_.integers({-1, selection_.vocabulary}));
        Edge* numbers =
            add_input(step_value::kSamplingNumbers, ElementType::kFloat32, {rows_->facts.dim(0), kSamplingNumbers});
        Edge* counts = add_input(step_value::kSamplingCounts, ElementType::kInt64, {rows_->facts.dim(0), Dim()});
        const Node& sampling = builder_.add_node(kSampleTokens, {logits, numbers, counts}, {}, 2);
        add_output(step_value::kSampled, sampling.outputs()[0]);
        add_output(step_value::kLogProbabilities, sampling.outputs()[1]);
        add_output(step_value::kLogits, logits);
        auto carried = layout_.carried.begin();
        for (const CachePair& pair : interface_.pairs) {
            if (is_carried(pair)) {
                add_output(carried->output, carried->grows ? buffers_.at(pair.update) : copy_of(pair.present));
                ++carried;
            }
        }
    }

    const Graph& old_;
    const DecoderInterface& interface_;
    const Paging& paging_;
    const RowSelection& selection_;
    ElementType cache_type_;

    Graph graph_;
    Builder builder_{graph_, "the generator"};
    std::vector<ModelInput> inputs_;
    std::vector<ValueInfo> outputs_;
    StepLayout layout_;
    std::vector<Edge*> copies_;                       // By the old edge.
    std::unordered_map<const Node*, Edge*> buffers_;  // Of the caches that grow in place, by their old update.
    std::vector<Edge*> page_tables_;
    Edge* positions_ = nullptr;
    Edge* first_positions_ = nullptr;
    Edge* lengths_ = nullptr;
    Edge* capacity_ = nullptr;
    Edge* rows_ = nullptr;
};

}  // namespace

StepLayout make_step_graph(Model& model, const ModelFolder& folder, int64_t context_length, ElementType cache_type) {
    const bool is_merged = fix_switches(model);
    const CpuProvider provider;
    ThreadPool pool(1);
    Tally tally;
    const Evaluator evaluator = [&](const Node& node) { return evaluate(node, input_facts(node), provider, pool); };
    simplify(model.graph, {}, evaluator, tally);
    fuse_attention(model.graph, AttentionTarget(), tally);

    const DecoderInterface interface(model, folder);
    const Graph old = std::exchange(model.graph, Graph());
    const int64_t last_position = std::clamp(context_length - 1, kTrialTokens, kLongestTrial);
    Trials trials{{old, interface, 0, kTrialTokens, provider, pool},
                  {old, interface, last_position, 1, provider, pool}};
    const std::optional<LengthSwitch> length_switch = find_length_switch(old, trials);
    const Paging paging = find_paging(old, interface, length_switch, is_merged, trials);
    const RowSelection selection = find_row_selection(old, *interface.logits, trials.prompt);
    StepLayout layout = StepGraphWriter(old, interface, paging, selection, cache_type).write(length_switch, model);
    layout.takes_one_token = is_merged && paging.layers.empty();
    return layout;
}

}  // namespace sardonyx::generation
