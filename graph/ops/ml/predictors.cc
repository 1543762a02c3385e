// The parts of tree ensembles and support vector machines that standard operators cannot express. Their lowerings
// have checked the parameters.

#include "graph/ops/ml/predictors.h"

#include <numeric>

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"

namespace sardonyx {
namespace {

bool is_float32(ElementType type) {
    return type == ElementType::kFloat32;
}

bool is_wide_float(ElementType type) {
    return type == ElementType::kFloat32 || type == ElementType::kFloat64;
}

const Dims& matrix_shape(const Inference& call, size_t index) {
    require(call.rank(index) == 2, "input {} must be a matrix", index);
    return call.shape(index);
}

void require_columns(const Inference& call, size_t index, const Dim& columns) {
    if (differ(matrix_shape(call, index)[1], columns)) {
        fail(ErrorCode::kInvalidArgument, "input {} has {} columns, but must have {}", index,
             to_string(call.shape(index)[1]), to_string(columns));
    }
}

void infer_tree_scores(Inference& call) {
    const Dims& rows = matrix_shape(call, 0);
    const auto& trees = call.parameters<TreeLists>();
    const int64_t needed = trees.least_features;
    require(!rows[1].is_constant() || rows[1].value() >= needed, "the trees read {} features, but a row has {}", needed,
            rows[1].value());
    call.set_shape({rows[0], trees.targets});
}

void infer_squared_distances(Inference& call) {
    const Dims& vectors = matrix_shape(call, 1);
    require_columns(call, 0, vectors[0]);
    call.set_shape({call.shape(0)[0], vectors[1]});
}

std::vector<Facts> winner_and_decisions(const Node& /*node*/) {
    return {{.type = ElementType::kInt64}, {.type = ElementType::kFloat32}};
}

void infer_vote_in_pairs(Inference& call) {
    const Integers& class_sizes = call.parameters<VoteInPairsParameters>().class_sizes;
    const int64_t vectors = std::reduce(class_sizes.begin(), class_sizes.end());
    require_columns(call, 0, vectors);
    require_columns(call, 1, vectors);
    call.set_shape({call.shape(0)[0]});
    call.set_shape({call.shape(0)[0], product(call.shape(2))}, 1);
}

void infer_couple_pairs(Inference& call) {
    call.set_shape({matrix_shape(call, 0)[0], call.parameters<CouplePairsParameters>().classes});
}

}  // namespace

std::vector<Operator> ml_predictor_operators() {
    return {
        // Rows of features give a score for each target.
        {.name = "TreeScores",
         .inputs = {kData},
         .data_types = is_wide_float,
         .infer = infer_tree_scores,
         .internal = true},

        // From each row of the first matrix to each column of the second.
        {.name = "SquaredDistances",
         .inputs = {kData, kData},
         .data_types = is_float,
         .infer = infer_squared_distances,
         .internal = true},

        // Kernel values, coefficients and intercepts give the class that wins the most pairs, and each pair's decision.
        {.name = "VoteInPairs",
         .inputs = {kData, kData, kData},
         .data_types = is_float32,
         .output_types = winner_and_decisions,
         .infer = infer_vote_in_pairs,
         .max_outputs = 2,
         .internal = true},

        // A probability for each pair of classes gives one for each class.
        {.name = "CouplePairs",
         .inputs = {kData},
         .data_types = is_float32,
         .infer = infer_couple_pairs,
         .internal = true},
    };
}

}  // namespace sardonyx
