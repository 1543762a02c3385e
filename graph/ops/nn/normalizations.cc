#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

/// For operators that work from `axis`, with further inputs that broadcast to the first.
void infer_normalization(Inference& call) {
    const Dims& shape = call.shape(0);
    normalize_axis(call.attributes().integer("axis", -1), shape.size());
    for (size_t index = 1; index < call.input_count(); ++index) {
        if (call.has(index)) {
            const bool fits = may_be_equal(broadcast_dims(shape, call.shape(index)), shape);
            require(fits, "input {} does not broadcast to the first", index);
        }
    }
    call.set_shape(shape);
}

/// Without `num_groups`, each channel is a group. With `per_group`, a group's channels share one scale and one bias.
void infer_group_normalization(Inference& call) {
    require(call.rank(0) >= 2, "the input must have a batch axis and a channel axis");
    const Dim channels = call.shape(0)[1];
    Dim parameters = channels;
    if (call.attributes().has("num_groups")) {
        const int64_t groups = call.attributes().integer("num_groups");
        require(groups > 0 && (!channels.is_constant() || channels.value() % groups == 0),
                "{} channels do not form {} groups", to_string(channels), groups);
        parameters = call.attributes().flag("per_group") ? groups : channels;
    }
    for (size_t index = 1; index < 3; ++index) {
        require(may_be_equal(call.shape(index), {parameters}), "input {} must be a vector of {}", index,
                to_string(parameters));
    }
    call.set_shape(call.shape(0));
}

void infer_response_normalization(Inference& call) {
    require(call.rank(0) >= 2, "the input must have a batch axis and a channel axis");
    const int64_t size = call.attributes().integer("size");
    require(size > 0, "attribute 'size' cannot be {}", size);
    call.set_shape(call.shape(0));
}

Operator normalization(std::string_view name, std::vector<InputRule> inputs) {
    return {.name = name, .inputs = std::move(inputs), .data_types = is_float, .infer = infer_normalization};
}

}  // namespace

std::vector<Operator> normalization_operators() {
    return {
        normalization("Softmax", {kData}),
        normalization("LogSoftmax", {kData}),
        normalization("LayerNormalization", {kData, kOptionalData, kOptionalData}),
        normalization("RMSNormalization", {kData, kOptionalData}),
        {.name = "GroupNormalization",
         .inputs = {kData, kData, kData},
         .data_types = is_float,
         .infer = infer_group_normalization},
        {.name = "LRN", .inputs = {kData}, .data_types = is_float, .infer = infer_response_normalization},
    };
}

}  // namespace sardonyx
