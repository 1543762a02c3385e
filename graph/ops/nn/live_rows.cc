// The operators with which a model computes only the tokens of a padded batch that matter.

#include "graph/ops/nn/live_rows.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/axes.h"
#include "graph/ops/family_list.h"

namespace sardonyx {
namespace {

std::vector<Facts> live_rows_types(const Node& /*node*/) {
    return {{ElementType::kInt64}, {ElementType::kInt64}, {ElementType::kBool}};
}

/// A mask may broadcast the batch.
void infer_live_rows(Inference& call) {
    Dims sizes = call.input(0).symbolic_elements().value_or(Dims(2)).slice(0, 2);
    for (size_t input = kFirstMaskingInput; input < call.input_count(); ++input) {
        if (call.has(input) && call.rank(input) == 4) {
            sizes[0] = broadcast_dims({sizes[0]}, {call.shape(input)[0]})[0];
        }
    }
    call.set_shape(Dims(1));
    call.set_shape(sizes, 1);
    call.set_shape(sizes, 2);
}

void infer_gather_rows(Inference& call) {
    require(call.rank(0) >= 1, "the data has no rows");
    Dims shape = call.shape(1);
    shape.append(call.shape(0).from(1));
    call.set_shape(shape);
}

bool takes_every_row(const Inference& call) {
    return product(call.shape(1)) == call.shape(0)[0];
}

}  // namespace

std::vector<Operator> live_row_operators() {
    return {
        {.name = kListLiveRows,
         .inputs = {kIndices, optional(kCondition), optional(kAnyTensor)},
         .output_types = live_rows_types,
         .infer = infer_live_rows,
         .max_outputs = 3,
         .variadic = true,
         .eager = true,
         .internal = true},
        {.name = kGatherRows,
         .inputs = {kData, kIndices},
         .defaults = AlongAxis(0),
         .infer = infer_gather_rows,
         .only_reshapes = takes_every_row,
         .internal = true},
    };
}

}  // namespace sardonyx
