// Lets a 1x1 convolution join, scale, shift and activate its input as it reads it, so that none of those is written
// out.
//
//     Conv(Relu(Concat(a, b) * scales + shifts))    DenseNet
//     Conv(Concat(a, b))                            the YOLO family
//     Conv(x * gates)                               squeeze-and-excite

#include <algorithm>

#include "graph/ops/axes.h"
#include "graph/ops/math/unary_functions.h"
#include "graph/ops/products/conv.h"
#include "optimizer/passes/convolution_forms.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"

namespace sardonyx {
namespace {

/// With few filters, the kernels for planes do better.
constexpr int64_t kLeastFilters = 8;

struct Prologue {
    std::vector<Edge*> parts;
    Edge* scales = nullptr;
    Edge* shifts = nullptr;
    ElementwiseProgram activation;

    [[nodiscard]] bool is_worthwhile() const { return parts.size() > 1 || scales != nullptr || shifts != nullptr; }
};

/// The node that computes an image for one reader alone, or null.
const Node* private_producer(const Edge* image) {
    const Node* node = image->producer();
    const bool is_private = image->uses().size() == 1 && !image->is_graph_output() && image->facts.rank() == 4;
    return is_private && node != nullptr && !node->provider ? node : nullptr;
}

/// If `image` is another image combined with one number for each channel, steps back to that and returns the numbers.
Edge* take_operand(std::string_view op, bool may_vary_by_image, Edge*& image) {
    const Node* node = private_producer(image);
    for (size_t side = 0; node != nullptr && node->is(op) && side < 2; ++side) {
        const Facts& numbers = node->input(side)->facts;
        const Facts& data = node->input(1 - side)->facts;
        const bool has_one_row = numbers.rank() == 3 || numbers.dim(-4) == 1;
        if (data.shape == image->facts.shape && numbers.dim(-3) == data.dim(1) && numbers.dim(-2) == 1 &&
            numbers.dim(-1) == 1 && (has_one_row || (may_vary_by_image && numbers.dim(0) == data.dim(0)))) {
            image = node->input(1 - side);
            return node->input(side);
        }
    }
    return nullptr;
}

bool joins_channels(const Node& node) {
    return node.is("Concat") && axis_of(node, 4) == 1 && std::ranges::all_of(node.inputs(), [](const Edge* part) {
               return part->facts.rank() == 4 && part->facts.dim(1).is_constant();
           });
}

Prologue find_prologue(const Node& conv, const Target& target) {
    Prologue prologue;
    Edge* image = conv.input(0);
    if (const Node* node = private_producer(image)) {
        if (const std::optional<UnaryFunction> function = unary_function(*node);
            function && target.wants_program("Conv", {*function})) {
            prologue.activation = {*function};
            image = node->input(0);
        }
    }
    prologue.shifts = take_operand("Add", false, image);
    prologue.scales = take_operand("Mul", true, image);
    const Node* join = private_producer(image);
    prologue.parts = join != nullptr && joins_channels(*join) ? join->inputs() : std::vector{image};
    return prologue;
}

}  // namespace

void fuse_prologues(Graph& graph, const Target& target, Tally& tally) {
    const auto has_prologue = [&target](const Match& match) {
        const Node& conv = match.root();
        return is_pointwise_with_fixed_filters(conv) &&
               conv.input(kWeightsInput)->facts.dim(0).value() >= kLeastFilters &&
               find_prologue(conv, target).is_worthwhile();
    };
    const auto fuse = [&target](const Match& match, Builder& builder) {
        const Node& conv = match.root();
        const Prologue prologue = find_prologue(conv, target);
        std::vector<Edge*> inputs{prologue.parts.front(),     conv.input(kWeightsInput), conv.input(kBiasInput),
                                  conv.input(kEpilogueInput), prologue.scales,           prologue.shifts};
        inputs.insert(inputs.end(), prologue.parts.begin() + 1, prologue.parts.end());
        return builder.add(kPointwiseConvOperator, inputs,
                           PointwiseConvParameters{prologue.activation, product_form(conv).epilogue});
    };
    rewrite(graph,
            {{"conv_prologue", fusion(target, kPointwiseConvOperator, {any_variant_of("Conv"), has_prologue, fuse})}},
            tally);
}

}  // namespace sardonyx
