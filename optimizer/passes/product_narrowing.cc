// Lowering spells a Gemm of 16-bit floats out in float32, so that it rounds only once. A product with its bias fused
// does that too, so a target that has one for 16 bits needs none of the casts.
//
//     Cast(Cast(x) Cast(W) + Cast(b))    ->    x W + b

#include <algorithm>
#include <cstring>

#include "core/tensor/tensor_elements.h"
#include "optimizer/passes/fusion.h"
#include "optimizer/passes/passes.h"
#include "optimizer/passes/product_edits.h"

namespace sardonyx {
namespace {

/// Undoes the widening of a float32 constant. Nothing if that would change an element.
std::optional<Tensor> exactly_as(ElementType type, const Tensor& constant) {
    // In blocks, because a whole matrix in doubles can take gigabytes.
    constexpr size_t kBlockLength = 4096;
    const Tensor source = aligned(constant);
    const auto* const wide = static_cast<const float*>(source.data());
    Tensor narrow = Tensor::uninitialized(type, constant.shape());
    auto* next = static_cast<std::byte*>(narrow.mutable_data());
    for (size_t first = 0; first < source.element_count(); first += kBlockLength) {
        const std::vector<double> elements(wide + first, wide + std::min(first + kBlockLength, source.element_count()));
        const Tensor block = tensor_from_doubles(type, {std::ssize(elements)}, elements);
        if (to_doubles(block) != elements) {
            return std::nullopt;
        }
        std::memcpy(next, block.data(), block.byte_size());
        next += block.byte_size();
    }
    return narrow;
}

bool is_made_by(const Edge& edge, std::string_view op) {
    return edge.producer() != nullptr && edge.producer()->is(op);
}

bool was_widened(const Edge& edge, ElementType type) {
    if (edge.is_constant()) {
        return exactly_as(type, edge.constant()).has_value();
    }
    if (is_made_by(edge, "Transpose")) {
        return was_widened(*edge.producer()->input(0), type);
    }
    return is_made_by(edge, "Cast") && edge.producer()->input(0)->facts.type == type;
}

Edge* before_widening(const Edge& edge, ElementType type, Builder& builder) {
    if (edge.is_constant()) {
        return builder.constant(exactly_as(type, edge.constant()).value());
    }
    const Node& producer = *edge.producer();
    if (producer.is("Cast")) {
        return producer.input(0);
    }
    return builder.add_like(producer, {before_widening(*producer.input(0), type, builder)}).output();
}

bool only_rounds_once(const Match& match) {
    const Node& product = match.node("product");
    const ElementType type = match.root().output()->facts.type;
    const ProductForm& form = product_form(product);
    // A further step that the target applies in a pass of its own would see a product that has been rounded.
    const bool adds_at_most_bias = form.weights == WeightFormat::kPlain && form.epilogue.empty();
    return adds_at_most_bias && bit_width(type) == 16 && product.output()->facts.type == ElementType::kFloat32 &&
           std::ranges::all_of(product.inputs(),
                               [&](const Edge* input) { return input == nullptr || was_widened(*input, type); });
}

Edge* as_narrow_product(const Match& match, Builder& builder) {
    const Node& product = match.node("product");
    std::vector<Edge*> inputs = product.inputs();
    for (Edge*& input : inputs) {
        input = input != nullptr ? before_widening(*input, match.root().output()->facts.type, builder) : nullptr;
    }
    return builder.add_like(product, inputs).output();
}

}  // namespace

void narrow_products(Graph& graph, const Target& target, Tally& tally) {
    if (!target.wants_fused("MatMul", ElementType::kFloat16)) {
        return;
    }
    const Rule rule{op("Cast", {any_variant_of("MatMul").as("product")}), only_rounds_once, as_narrow_product};
    rewrite(graph, {{"narrow_product", fusion(target, "MatMul", rule)}}, tally);
}

}  // namespace sardonyx
