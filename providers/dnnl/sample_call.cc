#include "providers/dnnl/sample_call.h"

#include <algorithm>

#include "providers/dnnl/product_shapes.h"
#include "sardonyx/error.h"

namespace sardonyx::onednn {
namespace {

/// The weight layout that oneDNN picks for this many rows serves for any number.
constexpr int64_t kLikelySize = 128;

/// Batch axes get the size one, which broadcasts.
void guess_sizes(Dims& shape, bool is_matrix) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        const bool is_batch = is_matrix ? axis + 2 < shape.size() : axis == 0;
        if (!shape[axis].is_constant()) {
            shape[axis] = is_batch ? 1 : kLikelySize;
        }
    }
}

/// The weights tell the depth of a product's input, and a rank that would do.
void fit_to_weights(const Node& node, Facts& input, const Dims& weights) {
    if (!input.shape) {
        input.shape = Dims(weights.size());
    }
    Dims& shape = *input.shape;
    if (is_matrix_product(node) && !shape.empty() && !weights.empty()) {
        const bool depth_is_last = weights.size() == 1 || matmul_parameters(node).transposes_weights;
        shape.back() = more_precise(shape.back(), weights[weights.size() - (depth_is_last ? 1 : 2)]);
    } else if (shape.size() > 2 && weights.size() > 2) {
        const Dim channels = node.is("ConvTranspose") ? weights[0] : weights[1] * conv_parameters(node).groups;
        shape[1] = more_precise(shape[1], channels);
    }
}

bool has_known_shape(const Edge* edge) {
    return edge == nullptr || (edge->facts.shape && to_shape(*edge->facts.shape));
}

}  // namespace

SampleCall::SampleCall(const Node& node) : inputs_(input_facts(node)) {
    // A guess would not agree with the residual, which has no say in the choice.
    if (!product_form(node).epilogue.empty() && !std::ranges::all_of(node.inputs(), has_known_shape)) {
        inputs_.resize(std::min(inputs_.size(), kEpilogueInput));
    }
    facts_.resize(inputs_.size());
    try {
        // Backwards, so that the weights come before the input that must fit them.
        for (size_t index = inputs_.size(); index-- > 0;) {
            if (inputs_[index] == nullptr) {
                continue;
            }
            Facts& facts = facts_[index] = *inputs_[index];
            if (index == 0 && node.op().operations != nullptr) {
                fit_to_weights(node, facts, *facts_[1].shape);
            }
            if (!facts.shape) {
                return;
            }
            guess_sizes(*facts.shape, is_matrix_product(node));
            inputs_[index] = &facts;
        }
        call_.emplace(node, inputs_);
    } catch (const Error&) {
        call_.reset();  // The run that reaches the node reports what is wrong with it.
    }
}

}  // namespace sardonyx::onednn
