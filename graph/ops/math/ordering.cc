// Operators that depend on the order of the values along an axis.

#include "graph/ops/math/ordering.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/axes.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

std::vector<Facts> values_and_positions(const Node& node) {
    return {{.type = node.input(0)->facts.type}, {.type = ElementType::kInt64}};
}

void infer_top_k(Inference& call) {
    require(!differ(product(call.shape(1)), 1), "k must have one element");
    const size_t axis = normalize_axis(call.parameters<TopKParameters>().axis, call.rank(0));
    const Dim count = call.input(1).symbolic_elements().value_or(Dims(1))[0];
    Dims shape = call.shape(0);
    if (count < 0 || count > shape[axis]) {
        fail(ErrorCode::kInvalidArgument, "k is {}, but axis {} has {} elements", to_string(count), axis,
             to_string(shape[axis]));
    }
    shape[axis] = count;
    call.set_shape(shape, 0);
    call.set_shape(shape, 1);
}

void infer_hardmax(Inference& call) {
    axis_of(call);  // It checks the axis.
    call.set_shape(call.shape(0));
}

std::vector<Facts> three_index_vectors(const Node& /*node*/) {
    return std::vector<Facts>(3, {.type = ElementType::kInt64, .shape = Dims(1)});
}

}  // namespace

std::vector<Operator> ordering_operators() {
    return {
        {.name = "TopK",
         .inputs = {kData, kSizes},
         .data_types = is_number,
         .output_types = values_and_positions,
         .infer = infer_top_k,
         .max_outputs = 2},
        {.name = "Hardmax",
         .inputs = {kData},
         .data_types = is_float,
         .defaults = AlongAxis(-1),
         .infer = infer_hardmax},

        // The last three outputs of Unique.
        {.name = "DistinctSlices",
         .inputs = {kData},
         .output_types = three_index_vectors,
         .max_outputs = 3,
         .eager = true,
         .internal = true},
    };
}

}  // namespace sardonyx
