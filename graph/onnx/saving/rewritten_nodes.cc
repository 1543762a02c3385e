#include "graph/onnx/saving/rewritten_nodes.h"

#include <algorithm>

#include "core/tensor/tensor_elements.h"
#include "graph/ops/products/conv.h"
#include "graph/ops/products/matmul.h"
#include "graph/ops/tensor/reshaping.h"

namespace sardonyx {
namespace {

using Spelling = std::vector<StandardNode>;

constexpr int64_t kFirstOpsetWithShapeInput = 5;
constexpr int64_t kFirstOpsetWithBroadcasting = 7;
constexpr int64_t kFirstOpsetWithOptionalGemmBias = 11;
constexpr int64_t kFirstOpsetWithAllowZero = 14;

StandardNode verbatim(const Node& node) {
    return {std::string(node.op().name), {node.inputs().begin(), node.inputs().end()}, node.output()};
}

Spelling spell_reshape(const Node& reshape, const ReplacedNode& replaced, const IsReadable& is_readable) {
    const bool allows_zero = reshape.parameters.as<ReshapeParameters>().allows_zero;
    if (replaced.opset < (allows_zero ? kFirstOpsetWithAllowZero : kFirstOpsetWithShapeInput)) {
        return {};
    }
    StandardNode node = verbatim(reshape);
    if (allows_zero) {
        node.attributes.set("allowzero", 1);
    }

    // Unless a size is copied, any shape of the same elements will do as the input.
    const Edge* sizes = reshape.input(1);
    const bool copies_no_size = sizes->is_constant() && std::ranges::count(to_integers(sizes->constant()), 0) == 0;
    if (replaced.op == "Reshape" && copies_no_size && !is_readable(node.inputs[0])) {
        node.inputs[0] = replaced.first_input;
    }
    return {node};
}

StandardNode spell_transpose(const Node& transpose) {
    StandardNode node = verbatim(transpose);
    if (const std::optional<Integers>& permutation = transpose.parameters.as<TransposeParameters>().permutation) {
        node.attributes.set("perm", *permutation);
    }
    return node;
}

Spelling spell_conv(const Node& conv) {
    const ConvParameters& parameters = conv_parameters(conv);
    const WindowParameters& window = parameters.window;
    StandardNode node = verbatim(conv);
    node.attributes = {{"group", parameters.groups}};
    if (window.auto_pad != AutoPad::kExplicit) {
        node.attributes.set("auto_pad", std::string(name_of(window.auto_pad)));
    }
    const auto write_list = [&](const std::string& name, const Integers& values) {
        if (!values.empty()) {
            node.attributes.set(name, values);
        }
    };
    write_list("dilations", window.dilations);
    write_list("kernel_shape", window.kernel_shape);
    write_list("pads", window.pads);
    write_list("strides", window.strides);
    return {node};
}

bool multiplies_matrices(const Node& product) {
    return product.input(0)->facts.rank() == 2 && product.input(1)->facts.rank() == 2;
}

StandardNode as_gemm(const Node& product) {
    StandardNode gemm = verbatim(product);
    gemm.op = "Gemm";
    gemm.attributes = {{"transB", matmul_parameters(product).transposes_weights ? 1 : 0}};
    return gemm;
}

Spelling spell_product(const Node& product, int64_t opset) {
    if (!matmul_parameters(product).transposes_weights) {
        return {{"MatMul", {product.input(0), product.input(1)}, product.output(), {}}};
    }
    const bool is_gemm = multiplies_matrices(product) && opset >= kFirstOpsetWithOptionalGemmBias;
    return is_gemm ? Spelling{as_gemm(product)} : Spelling();
}

Spelling spell_biased_product(const Node& sum, int64_t opset, const IsReadable& is_readable) {
    const Node* product = sum.input(0)->producer();
    if (product == nullptr || !product->is("MatMul") || !product->is_standard() || !sum.input(1)->is_constant()) {
        return {};
    }
    const bool is_new = !is_readable(product->output());
    const std::optional<Dims>& shape = product->output()->facts.shape;
    if (is_new && multiplies_matrices(*product) && shape && shape == sum.output()->facts.shape) {
        StandardNode gemm = as_gemm(*product);
        gemm.inputs.push_back(sum.input(1));
        gemm.output = sum.output();
        if (opset < kFirstOpsetWithBroadcasting) {
            gemm.attributes.set("broadcast", 1);
        }
        return {gemm};
    }
    if (opset < kFirstOpsetWithBroadcasting) {
        return {};
    }
    Spelling nodes = is_new ? spell_product(*product, opset) : Spelling();
    nodes.push_back(verbatim(sum));
    return nodes;
}

Spelling spell(const Node& node, const ReplacedNode& replaced, const IsReadable& is_readable) {
    // An operator such as DepthToSpace ends in a view too, and other engines are better served by the whole of it.
    if (replaced.op == "Reshape" || replaced.op == "Transpose") {
        if (node.is("Reshape")) {
            return spell_reshape(node, replaced, is_readable);
        }
        return node.is("Transpose") ? Spelling{spell_transpose(node)} : Spelling();
    }
    // Every opset admits these types in the operators below.
    const ElementType type = node.output()->facts.type;
    if (type != ElementType::kFloat16 && type != ElementType::kFloat32 && type != ElementType::kFloat64) {
        return {};
    }
    if (node.is("Conv")) {
        return spell_conv(node);
    }
    if (node.is("MatMul")) {
        return spell_product(node, replaced.opset);
    }
    return node.is("Add") ? spell_biased_product(node, replaced.opset, is_readable) : Spelling();
}

}  // namespace

std::vector<StandardNode> spell_replacement(const ReplacedNode& replaced, const IsReadable& is_readable) {
    const Node* producer = replaced.replacement->producer();
    if (producer == nullptr || producer->is_erased() || !producer->is_standard() || replaced.opset == 0) {
        return {};
    }
    Spelling nodes = spell(*producer, replaced, is_readable);
    const Edge* previous = nullptr;
    for (const StandardNode& node : nodes) {
        if (!std::ranges::all_of(node.inputs,
                                 [&](const Edge* input) { return input == previous || is_readable(input); })) {
            return {};
        }
        previous = node.output;
    }
    return nodes;
}

}  // namespace sardonyx
