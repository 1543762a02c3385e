#include "runtime/placement/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "core/fail.h"
#include "core/tensor/element_traits.h"
#include "optimizer/grouping.h"
#include "runtime/placement/provider_loader.h"
#include "runtime/planning/segments.h"

namespace sardonyx {
namespace {

using NodeSet = std::unordered_set<const Node*>;

/// Plans resolve views and arithmetic on shapes, and the runtime does control flow.
bool needs_kernel(const Node& node, const NodeSet& plan_time_nodes) {
    return node.op().view == nullptr && !plan_time_nodes.contains(&node) && node.subgraphs().empty();
}

std::optional<std::string> refusal_of(const Provider& provider, const Node& node) {
    if (node.op().custom) {
        return "custom operators run on cpu";
    }
    if (node.op().eager && !provider.takes_groups()) {
        return "operators on strings, sequences and data-dependent sizes run on cpu";
    }
    return provider.refusal(node);
}

class Placer {
public:
    explicit Placer(const ProviderSet& providers) : providers_(providers), refusals_(providers.all().size()) {}

    /// Offers one provider the nodes that are still free.
    void offer(Graph& graph, size_t index) {
        const Provider& provider = *providers_.all()[index].provider;
        const NodeSet plan_time_nodes = find_plan_time_nodes(graph);
        for (Node* node : graph.snapshot()) {
            const std::vector<Graph*> subgraphs = node->subgraphs();
            if (node->provider) {
                continue;
            }
            for (Graph* subgraph : subgraphs) {
                offer(*subgraph, index);
            }
            if (provider.takes_groups() ? subgraphs.empty() : needs_kernel(*node, plan_time_nodes)) {
                offer(*node, provider, index);
            }
        }
    }

    void group(Graph& graph) const {
        for (const Node& node : graph.nodes()) {
            for (Graph* subgraph : node.subgraphs()) {
                group(*subgraph);
            }
        }
        form_groups(graph, [&](const Node& node) {
            return node.provider && providers_.all()[*node.provider].provider->takes_groups();
        });
    }

    /// Gives `cpu` the rest, and adds to the report.
    void finish(Graph& graph, bool is_subgraph = false) {
        const NodeSet plan_time_nodes = find_plan_time_nodes(graph);
        for (Node* node : graph.snapshot()) {
            if (node->is(kGroupOperator)) {
                for (const Node& member : body_of(*node).nodes()) {
                    report.push_back(describe(member));
                }
                continue;
            }
            if (node->provider || needs_kernel(*node, plan_time_nodes)) {
                node->provider = providers_.index_for(*node);
                report.push_back(describe(*node));
                continue;
            }
            for (Graph* subgraph : node->subgraphs()) {
                finish(*subgraph, true);
            }
        }
        place_views(graph, plan_time_nodes, is_subgraph);
    }

    std::vector<NodePlacement> report;

private:
    void offer(Node& node, const Provider& provider, size_t index) {
        if (std::optional<std::string> reason = refusal_of(provider, node)) {
            refusals_[index].insert_or_assign(key_of(node), *reason);
            refusals_[index].emplace(node.origin, std::move(*reason));
        } else {
            node.provider = index;
            if (provider.takes_groups()) {
                // The reason, should grouping give the node back.
                refusals_[index].insert_or_assign(key_of(node), "its group would have nothing to compute");
            }
        }
    }

    /// A view lies in the memory of what it views or, if no kernel computes that, of its first reader. With neither,
    /// floats that pass through control flow are taken to be on the first device.
    void place_views(Graph& graph, const NodeSet& plan_time_nodes, bool is_subgraph) const {
        std::vector<Node*> views = graph.snapshot();
        std::erase_if(views, [&](Node* node) { return node->op().view == nullptr || plan_time_nodes.contains(node); });
        for (Node* view : views | std::views::reverse) {
            const std::span<const Use> uses = view->output()->uses();
            view->provider = uses.empty() ? std::nullopt : uses.front().node->provider;
        }
        for (Node* view : views) {
            const Edge& viewed = *view->input(0);
            const Node* producer = viewed.producer();
            const bool is_passed_on = producer != nullptr ? is_control_flow(*producer) : is_subgraph;
            if (producer != nullptr && !is_passed_on && !plan_time_nodes.contains(producer)) {
                view->provider = producer->provider;
            } else if (is_passed_on && !view->provider && is_float(viewed.facts.type)) {
                view->provider = first_with_device();
            }
        }
    }

    [[nodiscard]] std::optional<size_t> first_with_device() const {
        for (size_t index = 0; index < providers_.all().size(); ++index) {
            if (providers_.all()[index].device != nullptr) {
                return index;
            }
        }
        return std::nullopt;
    }

    [[nodiscard]] NodePlacement describe(const Node& node) const {
        const size_t index = providers_.index_for(node);
        std::vector<std::string> reasons;
        for (size_t earlier = 0; earlier < index; ++earlier) {
            // A node that was fused since has only its origin in common with the one that was refused.
            const Refusals& refusals = refusals_[earlier];
            const auto refusal = refusals.find(refusals.contains(key_of(node)) ? key_of(node) : node.origin);
            reasons.push_back(fmt::format("{}: {}", providers_.all()[earlier].name,
                                          refusal != refusals.end() ? refusal->second : "it serves a later provider"));
        }
        return {node.origin, node.label(), providers_.all()[index].name, fmt::format("{}", fmt::join(reasons, "; "))};
    }

    static std::string key_of(const Node& node) { return fmt::format("{} as {}", node.origin, node.label()); }

    using Refusals = std::unordered_map<std::string, std::string>;

    const ProviderSet& providers_;
    std::vector<Refusals> refusals_;  // Of each provider.
};

}  // namespace

std::vector<NodePlacement> place(Graph& graph, const ProviderSet& providers, const OptimizerOptions& options,
                                 const Evaluator& evaluate, Tally& tally) {
    Placer placer(providers);
    for (size_t index = 0; index + 1 < providers.all().size(); ++index) {
        specialize(graph, options, evaluate, *providers.all()[index].provider, tally);
        placer.offer(graph, index);
    }
    specialize(graph, options, evaluate, *providers.cpu().provider, tally);
    placer.group(graph);
    placer.finish(graph);
    lay_out(graph, options, [&](const Node& node, size_t rank) {
        return providers.all()[providers.index_for(node)].provider->fixed_layout(node, rank);
    });
    return std::move(placer.report);
}

void require_no_fallback(const std::vector<NodePlacement>& report) {
    constexpr size_t kMostListed = 20;
    std::vector<std::string> fallen;
    for (const NodePlacement& node : report) {
        if (node.provider == kCpuProvider && !node.reason.empty()) {
            fallen.push_back(fmt::format("\n  {} as {} ({})", node.node, node.op, node.reason));
        }
    }
    const size_t count = fallen.size();
    fallen.resize(std::min(count, kMostListed));
    if (count > 0) {
        fail(ErrorCode::kNotImplemented, "falling back to cpu is switched off, but {} of {} nodes would:{}", count,
             report.size(), fmt::format("{}", fmt::join(fallen, "")));
    }
}

}  // namespace sardonyx
