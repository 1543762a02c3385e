#include "graph/ops/nn/recurrence.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"
#include "graph/work.h"

namespace sardonyx {
namespace recurrence {
namespace {

void infer(Inference& call) {
    require(call.rank(kProjected) == 3 && call.rank(kWeights) == 3, "the input and the weights must have three axes");
    const Dim steps = call.shape(kProjected)[0];
    const Dim batch = call.shape(kProjected)[1];
    const auto& layer = call.parameters<RecurrenceParameters>();
    const Dim directions = layer.directions();
    const Dim hidden = layer.hidden_size ? Dim(*layer.hidden_size) : call.shape(kWeights)[2];
    const Dim columns = hidden * layer.gates();
    require(!hidden.is_constant() || (directions * columns).is_constant(), "a hidden size of {} is too large",
            hidden.value());

    const auto expect = [&](Input input, std::string_view name, const Dims& shape) {
        if (call.has(input) && !may_be_equal(call.shape(input), shape)) {
            fail(ErrorCode::kInvalidArgument, "{} must have the shape {}, not {}", name, to_string(shape),
                 to_string(call.shape(input)));
        }
    };
    const Dims state{directions, batch, hidden};
    expect(kWeights, "R", {directions, columns, hidden});
    expect(kProjected, "the product of X and W", {steps, batch, directions * columns});
    expect(kBias, "each half of B", {directions, columns});
    expect(kLengths, "sequence_lens", {batch});
    expect(kInitialHidden, "initial_h", state);
    expect(kInitialCell, "initial_c", state);
    expect(kPeepholes, "P", {directions, hidden * 3});
    call.set_shape({steps, directions, batch, hidden});
    call.set_shape(state, 1);
    call.set_shape(state, 2);
}

}  // namespace
}  // namespace recurrence

std::vector<Operator> recurrence_operators() {
    return {{.name = "Recurrence",
             .inputs = {kData, kData, kOptionalData, optional(kIndices), kOptionalData, kOptionalData, kOptionalData},
             .data_types = is_float,
             .infer = recurrence::infer,
             .operations = recurrent_step_operations,
             .max_outputs = 3,
             .internal = true}};
}

}  // namespace sardonyx
