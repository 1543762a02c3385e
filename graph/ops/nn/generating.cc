// The operators that a generator adds to a decoder. `kernels/common` defines both.

#include "graph/ops/nn/generating.h"

#include "core/fail.h"
#include "graph/inference.h"
#include "graph/ops/type_rules.h"
#include "kernels/common/token_sampling.h"

namespace sardonyx {
namespace {

using enum attention_input::Index;

void infer_paged_attention(Inference& call) {
    const Dims& queries = call.shape(kQueries);
    const Dims& keys = call.shape(kKeys);
    require(queries.size() == 4 && keys.size() == 4 && call.rank(kValues) == 4,
            "queries, keys and values must have four axes");
    const Dim& value_size = call.shape(kValues)[3];
    require(may_be_equal(keys, {queries[0], keys[1], queries[2], queries[3]}) &&
                may_be_equal(call.shape(kValues), {queries[0], keys[1], queries[2], value_size}) && !(keys[1] == 0) &&
                !differ(queries[1] % keys[1], 0),
            "the keys and values do not fit the queries");
    require(call.rank(kPagesInput) == 2 && may_be_equal(call.shape(kFirstPositions), {call.shape(kPagesInput)[0]}) &&
                may_be_equal(call.shape(kKeyBounds), call.shape(kFirstPositions)),
            "each sequence needs a first position, a bound and a row of pages");
    require(!call.has(kSinks) || !differ(product(call.shape(kSinks)), queries[1]),
            "there must be one sink for each query head");
    call.set_shape({queries[0], queries[1], queries[2], value_size});
}

/// As if half of the pages were seen, which is all that the shapes tell.
double paged_attention_operations(const Inference& call) {
    const Dims& queries = call.shape(kQueries);
    const Dim rows = queries[0] * queries[1] * queries[2];
    return static_cast<double>(rows.value()) * static_cast<double>(call.shape(kPagesInput)[1].value() * kPageTokens) *
           static_cast<double>((queries[3] + call.shape(kValues)[3]).value());
}

void infer_sample_tokens(Inference& call) {
    require(call.rank(0) == 2 && call.rank(2) == 2 && !(call.shape(0)[1] == 0), "the logits must be a matrix");
    const Dim& rows = call.shape(0)[0];
    require(may_be_equal(call.shape(1), {rows, kSamplingNumbers}) && !differ(call.shape(2)[0], rows) &&
                !(call.shape(2)[1] < kSamplingCounts),
            "each row of logits needs its settings");
    call.set_shape({rows});
    call.set_shape({rows}, 1);
}

}  // namespace

std::vector<Operator> generating_operators() {
    const InputRule unused = optional(kAnyTensor);
    return {
        {.name = kPagedAttention,
         .inputs = {kData, kData, kData, unused, unused, unused, kIndices, kIndices, kOptionalData, kIndices},
         .data_types = fits_in_float32,
         .infer = infer_paged_attention,
         .operations = paged_attention_operations,
         .internal = true},
        {.name = kSampleTokens,
         .inputs = {kData, kData, kIndices},
         .data_types = [](ElementType type) { return type == ElementType::kFloat32; },
         .output_types =
             [](const Node& /*node*/) { return std::vector<Facts>{{ElementType::kInt64}, {ElementType::kFloat32}}; },
         .infer = infer_sample_tokens,
         .max_outputs = 2,
         .internal = true},
    };
}

}  // namespace sardonyx
