// Operators that draw random numbers.

#include "graph/ops/math/random.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

ElementType drawn_type(const Node& node) {
    const ElementType type = node.parameters.as<RandomParameters>().type;
    require(is_float(type), "random numbers cannot have the type {}", type_name(type));
    return type;
}

void infer_listed_shape(Inference& call) {
    const std::optional<Dims> sizes = call.input(0).symbolic_elements();
    if (sizes) {
        call.set_shape(*sizes);
    } else if (call.input(0).constant) {
        fail_rank_limit();
    }
}

void infer_multinomial(Inference& call) {
    require(call.rank(0) == 2, "the logits must be a matrix");
    require(call.shape(0)[1] != 0, "there are no classes to draw from");
    call.set_shape({call.shape(0)[0], call.parameters<RandomParameters>().samples});
}

Operator distribution(std::string_view name) {
    return {.name = name, .inputs = {kSizes}, .result_type = drawn_type, .infer = infer_listed_shape, .random = true};
}

}  // namespace

std::vector<Operator> random_operators() {
    return {
        distribution("RandomNormal"),
        distribution("RandomUniform"),
        {.name = "Multinomial",
         .inputs = {kData},
         .data_types = is_float,
         .result_type = always<ElementType::kInt64>,
         .infer = infer_multinomial,
         .random = true},

        // True for the elements that are kept. Its second input is a scalar, the share of those that are not.
        {.name = "DropoutMask",
         .inputs = {kSizes, kData},
         .data_types = is_float,
         .result_type = always<ElementType::kBool>,
         .infer = infer_listed_shape,
         .random = true,
         .internal = true},
    };
}

}  // namespace sardonyx
