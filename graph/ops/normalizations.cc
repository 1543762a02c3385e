#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/families.h"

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

Operator normalization(std::string_view name, std::vector<Parameter> inputs) {
    return {.name = name, .inputs = std::move(inputs), .data_types = is_float, .infer = infer_normalization};
}

}  // namespace

std::vector<Operator> normalization_operators() {
    return {
        normalization("Softmax", {kData}),
        normalization("LogSoftmax", {kData}),
        normalization("LayerNormalization", {kData, kOptionalData, kOptionalData}),
        normalization("RMSNormalization", {kData, kOptionalData}),
    };
}

}  // namespace sardonyx
