// Takes the channel shuffles out of a network, by following each channel to the node that computed it. A convolution
// then reads stretches of those nodes' outputs, with its weights in that order.
//
//     Conv(Shuffle(Concat(a, b))[:, half:], W)    ->    Conv(Concat(a[:, quarter:], b[:, quarter:]), W reordered)

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/tensor/tensor_elements.h"
#include "graph/builder.h"
#include "graph/ops/axes.h"
#include "graph/ops/tensor/reshaping.h"
#include "optimizer/passes/convolution_forms.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

/// A route has an entry for each channel, so this bounds the memory that a strange model can take.
constexpr int64_t kMostChannels = 8192;

struct Channel {
    Edge* image;
    int64_t index;
};

/// Where each channel of an image comes from.
struct Route {
    std::vector<Channel> channels;
    bool is_shuffled = false;
};

bool is_image(const Edge* edge) {
    const Dim channels = edge->facts.dim(1);
    return edge->facts.rank() == 4 && channels.is_constant() && channels.value() <= kMostChannels;
}

/// The image of `Reshape(Transpose(Reshape(image, [n, groups, size, h, w]), [0, 2, 1, 3, 4]))`, or null.
Edge* shuffled_image(const Node& node, int64_t& groups) {
    const Node* transpose = node.is("Reshape") ? node.input(0)->producer() : nullptr;
    if (transpose == nullptr || !transpose->is("Transpose") || transpose->output()->facts.rank() != 5 ||
        permutation_of(*transpose, 5) != Shape{0, 2, 1, 3, 4}) {
        return nullptr;
    }
    const Edge* grouped = transpose->input(0);
    Edge* image =
        grouped->producer() != nullptr && grouped->producer()->is("Reshape") ? grouped->producer()->input(0) : nullptr;
    if (image == nullptr || !is_image(image) || image->facts.shape != node.output()->facts.shape) {
        return nullptr;
    }
    groups = grouped->facts.dim(1).value();
    const bool splits_channels = grouped->facts.dim(0) == image->facts.dim(0) && groups > 0 &&
                                 grouped->facts.dim(2) * groups == image->facts.dim(1);
    return splits_channels ? image : nullptr;
}

/// The first channel of a Slice that takes consecutive channels and nothing else.
std::optional<int64_t> first_sliced_channel(const Node& slice) {
    const Edge* axes = slice.input(3);
    const Edge* steps = slice.input(4);
    const std::optional<Tensor> starts = slice.input(1)->facts.tensor();
    if (axes == nullptr || axes->facts.single_number() != 1 ||
        (steps != nullptr && steps->facts.single_number() != 1) || !starts) {
        return std::nullopt;
    }
    const int64_t size = slice.input(0)->facts.dim(1).value();
    const int64_t start = std::clamp(to_integers(*starts).front(), -size, size);
    return start < 0 ? start + size : start;
}

/// Constant float32 with one axis in another order.
Edge* reordered(const Edge* constant, size_t axis, std::span<const int64_t> order, Builder& builder) {
    if (constant == nullptr) {
        return nullptr;
    }
    const Tensor source = aligned(constant->constant());
    Tensor result = Tensor::uninitialized(source.type(), source.shape());
    const int64_t inner = element_count(Shape(source.shape()).from(axis + 1));
    float* next = result.mutable_values<float>().data();
    for (int64_t first = 0; first < static_cast<int64_t>(source.element_count()); first += std::ssize(order) * inner) {
        for (const int64_t index : order) {
            next = std::copy_n(source.values<float>().data() + first + index * inner, inner, next);
        }
    }
    return builder.constant(result);
}

class Router {
public:
    explicit Router(Graph& graph) : graph_(graph) {}

    /// Returns whether it has replaced the node.
    bool visit(Node& node) {
        if (node.provider || !is_image(node.output())) {
            return false;
        }
        if (has_fixed_filters(node)) {
            const auto route = routes_.find(node.input(0));
            return route != routes_.end() && route->second.is_shuffled && reroute(node, route->second);
        }
        int64_t groups = 0;
        if (Edge* image = shuffled_image(node, groups)) {
            follow_shuffle(node, route_of(image), groups);
        } else if (node.is("Concat") && axis_of(node, 4) == 1 && std::ranges::all_of(node.inputs(), is_image)) {
            follow_concat(node);
        } else if (node.is("Split") && axis_of(node, 4) == 1 && is_image(node.input(0)) &&
                   std::ranges::all_of(node.outputs(), is_image)) {
            follow_cuts(node, 0);
        } else if (node.is("Slice") && is_image(node.input(0))) {
            if (const std::optional<int64_t> first = first_sliced_channel(node)) {
                follow_cuts(node, *first);
            }
        }
        return false;
    }

private:
    const Route& route_of(Edge* image) {
        const auto [entry, is_new] = routes_.try_emplace(image);
        for (int64_t index = 0; is_new && index < image->facts.dim(1).value(); ++index) {
            entry->second.channels.push_back({image, index});
        }
        return entry->second;
    }

    void follow_shuffle(const Node& node, const Route& source, int64_t groups) {
        Route& route = routes_[node.output()] = {.is_shuffled = true};
        const int64_t count = std::ssize(source.channels);
        for (int64_t channel = 0; channel < count; ++channel) {
            route.channels.push_back(source.channels[channel % groups * (count / groups) + channel / groups]);
        }
    }

    void follow_concat(const Node& node) {
        Route& route = routes_[node.output()];
        for (Edge* part : node.inputs()) {
            const Route& source = route_of(part);
            route.channels.insert(route.channels.end(), source.channels.begin(), source.channels.end());
            route.is_shuffled |= source.is_shuffled;
        }
    }

    void follow_cuts(const Node& node, int64_t first) {
        const Route& source = route_of(node.input(0));
        auto next = source.channels.begin() + first;
        for (const Edge* part : node.outputs()) {
            const int64_t count = part->facts.dim(1).value();
            routes_[part] = {{next, next + count}, source.is_shuffled};
            next += count;
        }
    }

    static bool mixes_all_channels(const Node& node) {
        return has_fixed_filters(node) && conv_parameters(node).groups == 1;
    }

    /// A depthwise convolution passes the new order on, so all of its readers must be able to take it.
    static bool passes_order_on(const Node& conv) {
        const Edge* bias = conv.input(kBiasInput);
        const auto takes_any_order = [](const Use& use) { return use.input == 0 && mixes_all_channels(*use.node); };
        return conv_parameters(conv).is_depthwise(conv.input(kWeightsInput)->facts) &&
               conv.input(kEpilogueInput) == nullptr && (bias == nullptr || bias->is_constant()) &&
               !conv.output()->is_graph_output() && std::ranges::all_of(conv.output()->uses(), takes_any_order);
    }

    bool reroute(Node& conv, const Route& route) {
        const bool mixes = mixes_all_channels(conv);
        if (!mixes && !passes_order_on(conv)) {
            return false;
        }
        Integers order(route.channels.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](int64_t channel) {
            return std::pair(route.channels[channel].image->id(), route.channels[channel].index);
        });

        Builder builder(graph_, conv);
        std::vector<Edge*> inputs = conv.inputs();
        inputs[0] = joined_stretches(route, order, builder);
        inputs[kWeightsInput] = reordered(inputs[kWeightsInput], mixes ? 1 : 0, order, builder);
        if (mixes) {
            // The old nodes stay until the pass ends, because a later route may lead to an image that only they read.
            graph_.replace_uses(conv.output(), builder.add_like(conv, inputs).output());
            return true;
        }
        inputs.resize(kBiasInput + 1);
        inputs[kBiasInput] = reordered(inputs[kBiasInput], 0, order, builder);
        Edge* result = builder.add_like(conv, inputs).output();
        Route& passed_on = routes_[conv.output()] = {std::vector<Channel>(order.size()), true};
        for (int64_t place = 0; place < std::ssize(order); ++place) {
            passed_on.channels[order[place]] = {result, place};
        }
        return true;
    }

    static Edge* joined_stretches(const Route& route, std::span<const int64_t> order, Builder& builder) {
        std::vector<Edge*> parts;
        for (size_t place = 0; place < order.size();) {
            const auto [image, first] = route.channels[order[place]];
            int64_t end = first;
            for (; place < order.size() && route.channels[order[place]].image == image &&
                   route.channels[order[place]].index == end;
                 ++place) {
                ++end;
            }
            const bool is_whole = first == 0 && image->facts.dim(1) == end;
            parts.push_back(is_whole ? image
                                     : builder.add("Slice", {image, builder.integers({first}), builder.integers({end}),
                                                             builder.integers({1})}));
        }
        return parts.size() == 1 ? parts.front() : builder.add("Concat", parts, AlongAxis(1));
    }

    Graph& graph_;
    std::unordered_map<const Edge*, Route> routes_;
};

}  // namespace

void route_channels(Graph& graph, const Target& target, Tally& tally) {
    int& rerouted = tally["shuffled_channels"];
    const auto is_shuffle = [](const Node& node) {
        int64_t groups = 0;
        return node.output()->facts.type == ElementType::kFloat32 && shuffled_image(node, groups) != nullptr;
    };
    if (!target.wants_fused(kPointwiseConvOperator, ElementType::kFloat32) ||
        std::ranges::none_of(graph.nodes(), is_shuffle)) {
        return;
    }
    Router router(graph);
    for (Node* node : graph.snapshot()) {
        rerouted += node->output()->facts.type == ElementType::kFloat32 && router.visit(*node) ? 1 : 0;
    }
    remove_dead_code(graph, tally);
}

}  // namespace sardonyx
