#include "generation/model/decoder_interface.h"

#include <algorithm>

#include "core/fail.h"
#include "core/tensor/tensor_elements.h"
#include "graph/ops/axes.h"
#include "graph/ops/nn/decoding.h"

namespace sardonyx::generation {
namespace {

/// The node that makes `present` by adding tokens to an input of four axes, or null.
const Node* update_of(const Edge& present) {
    const Node* node = present.producer();
    if (node == nullptr || node->output() != &present || node->inputs().size() < 2 || node->input(0) == nullptr ||
        node->input(0)->producer() != nullptr || node->input(0)->facts.rank() != 4) {
        return nullptr;
    }
    const bool joins_tokens =
        node->is("Concat") && node->inputs().size() == 2 && (node->parameters.as<AlongAxis>().axis + 4) % 4 == 2;
    return (joins_tokens && !node->input(0)->facts.dim(2).is_constant()) || node->is("UpdateCache") ||
                   node->is("SlideCache")
               ? node
               : nullptr;
}

const Edge* output_named(const Model& model, std::string_view name) {
    const auto found = std::ranges::find(model.outputs, name, &ValueInfo::name);
    return found != model.outputs.end() ? model.graph.outputs()[found - model.outputs.begin()] : nullptr;
}

/// By what the graph does with it, or else by its name.
const Edge* present_of(const Model& model, const Edge& past, std::string_view name) {
    for (const Edge* output : model.graph.outputs()) {
        if (const Node* update = update_of(*output); update != nullptr && update->input(0) == &past) {
            return output;
        }
    }
    for (const std::string_view prefix : {"past_key_values", "past"}) {
        const Edge* output = name.starts_with(prefix)
                                 ? output_named(model, "present" + std::string(name.substr(prefix.size())))
                                 : nullptr;
        if (output != nullptr) {
            return output;
        }
    }
    return nullptr;
}

CachePair describe_pair(const Edge& past, const Edge& present, const std::string& name, const ModelFolder& folder) {
    if (past.facts.rank().value_or(0) == 0 || past.facts.type != present.facts.type) {
        fail(ErrorCode::kNotImplemented, "input '{}' must have a declared shape, and the type of its present", name);
    }
    const Dims& declared = *past.facts.shape;
    CachePair pair{.past = &past, .present = &present, .name = name, .update = update_of(present)};
    pair.grows = pair.update != nullptr && !pair.update->is("SlideCache");
    pair.stacks = !declared[0].is_constant() && are_constant(declared.slice(1, declared.size()));
    for (size_t axis = 0; axis < declared.size(); ++axis) {
        const Dim fresh =
            pair.update != nullptr && axis != 2 ? pair.update->input(1)->facts.dim(static_cast<int64_t>(axis)) : Dim();
        const Dim known = more_precise(declared[axis], fresh);
        const int64_t usual = axis == 0 ? 1 : axis == 3 ? folder.head_size.value_or(0) : 0;
        pair.empty_shape.push_back(known.is_constant() ? known.value() : usual);
    }
    if (pair.grows) {
        pair.empty_shape[2] = 0;
    } else if (pair.update != nullptr) {
        pair.empty_shape[2] = std::max(pair.empty_shape[2], pair.update->parameters.as<SlideCacheParameters>().window);
    }
    if (pair.update != nullptr && (pair.empty_shape[1] == 0 || pair.empty_shape[3] == 0)) {
        fail(ErrorCode::kNotImplemented, "neither the model nor its settings give the heads of input '{}'", name);
    }
    return pair;
}

}  // namespace

DecoderInterface::DecoderInterface(const Model& model, const ModelFolder& folder)
    : logits(output_named(model, folder.name_of("logits"))) {
    if (logits == nullptr || !is_float(logits->facts.type)) {
        fail(ErrorCode::kNotImplemented, "it is no decoder of text: it has no output '{}' of floats",
             folder.name_of("logits"));
    }
    for (size_t index = 0; index < model.inputs.size(); ++index) {
        const Edge* input = model.graph.inputs()[index];
        const std::string& name = model.inputs[index].info.name;
        if (name == folder.name_of("input_ids")) {
            tokens = input;
        } else if (name == folder.name_of("attention_mask")) {
            mask = input;
        } else if (name == folder.name_of("position_ids") || name == "cache_position") {
            positions.push_back(input);
        } else if (const Edge* present = present_of(model, *input, name)) {
            pairs.push_back(describe_pair(*input, *present, name, folder));
        } else if (!input->is_dead()) {
            fail(ErrorCode::kNotImplemented,
                 "a generator cannot fill its input '{}': it gives only tokens, positions, a mask and the past", name);
        }
    }
    if (tokens == nullptr || tokens->facts.rank() != 2 || tokens->facts.dim(1).is_constant()) {
        fail(ErrorCode::kNotImplemented, "it is no decoder of text: it has no input '{}' for any number of tokens",
             folder.name_of("input_ids"));
    }
    if (pairs.empty()) {
        fail(ErrorCode::kNotImplemented,
             "it takes no past: export it with a cache, as the task text-generation-with-past does");
    }
}

bool fix_switches(Model& model) {
    bool is_merged = false;
    for (size_t index = 0; index < model.inputs.size(); ++index) {
        Edge* input = model.graph.inputs()[index];
        const std::string& name = model.inputs[index].info.name;
        std::optional<Tensor> value = model.inputs[index].default_value;
        // Keeping zero logits means all.
        if (name == "use_cache_branch" || name == "num_logits_to_keep" || name == "logits_to_keep") {
            is_merged |= name == "use_cache_branch";
            const Tensor number = scalar_tensor(input->facts.type, name == "use_cache_branch" ? 1 : 0);
            value = reshaped(number, Shape(input->facts.rank().value_or(0), 1));
        }
        if (value) {
            model.graph.replace_uses(input, model.graph.add_constant(*value));
        }
    }
    return is_merged;
}

}  // namespace sardonyx::generation
