#include "graph/ops/nn/normalizations.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/axes.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

void infer_softmax(Inference& call) {
    axis_of(call);  // It checks the axis.
    call.set_shape(call.shape(0));
}

void check_normalization(const Inference& call, const NormalizationParameters& norm, const Dims& shape) {
    normalize_axis(norm.axis, shape.size());
    for (size_t index = 1; index < 3; ++index) {
        if (call.has(index)) {
            const bool fits = may_be_equal(broadcast_dims(shape, call.shape(index)), shape);
            require(fits, "input {} does not broadcast to the first", index);
        }
    }
}

void infer_normalization(Inference& call) {
    check_normalization(call, call.parameters<NormalizationParameters>(), call.shape(0));
    call.set_shape(call.shape(0));
}

void infer_add_normalization(Inference& call) {
    const Dims shape = broadcast_dims(call.shape(0), call.shape(kNormalizedResidualInput));
    check_normalization(call, call.parameters<AddNormalizationParameters>().norm, shape);
    for (size_t output = 0; output < call.node().outputs().size(); ++output) {
        call.set_shape(shape, output);
    }
}

void infer_group_normalization(Inference& call) {
    require(call.rank(0) >= 2, "the input must have a batch axis and a channel axis");
    const Dim channels = call.shape(0)[1];
    const auto& norm = call.parameters<GroupNormalizationParameters>();
    Dim gains = channels;
    if (norm.groups) {
        const int64_t groups = *norm.groups;
        require(groups > 0 && (!channels.is_constant() || channels.value() % groups == 0),
                "{} channels do not form {} groups", to_string(channels), groups);
        gains = norm.per_group ? groups : channels;
    }
    for (size_t index = 1; index < 3; ++index) {
        require(may_be_equal(call.shape(index), {gains}), "input {} must be a vector of {}", index, to_string(gains));
    }
    call.set_shape(call.shape(0));
}

void infer_response_normalization(Inference& call) {
    require(call.rank(0) >= 2, "the input must have a batch axis and a channel axis");
    const int64_t size = call.parameters<LrnParameters>().size;
    require(size > 0, "attribute 'size' cannot be {}", size);
    call.set_shape(call.shape(0));
}

Operator softmax(std::string_view name) {
    return {.name = name, .inputs = {kData}, .data_types = is_float, .defaults = AlongAxis(-1), .infer = infer_softmax};
}

Operator normalization(std::string_view name, std::vector<InputRule> inputs) {
    return {.name = name,
            .inputs = std::move(inputs),
            .data_types = is_float,
            .defaults = NormalizationParameters(),
            .infer = infer_normalization};
}

}  // namespace

std::vector<Operator> normalization_operators() {
    return {
        softmax("Softmax"),
        softmax("LogSoftmax"),
        normalization("LayerNormalization", {kData, kOptionalData, kOptionalData}),
        normalization("RMSNormalization", {kData, kOptionalData}),
        {.name = kAddNormalization,
         .inputs = {kData, kOptionalData, kOptionalData, kData},
         .data_types = is_float,
         .infer = infer_add_normalization,
         .max_outputs = 2,
         .internal = true},
        {.name = "GroupNormalization",
         .inputs = {kData, kData, kData},
         .data_types = is_float,
         .infer = infer_group_normalization},
        {.name = "LRN", .inputs = {kData}, .data_types = is_float, .infer = infer_response_normalization},
    };
}

}  // namespace sardonyx
