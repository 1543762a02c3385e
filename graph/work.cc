#include "graph/work.h"

#include <algorithm>
#include <limits>

namespace sardonyx {
namespace {

double size_of(const Dim& dim) {
    return dim.is_constant() ? static_cast<double>(dim.value()) : 1;
}

double elements_of(const Facts& facts) {
    return facts.shape ? size_of(product(*facts.shape)) : 0;
}

double bytes_of(const Facts& facts) {
    return elements_of(facts) * static_cast<double>(bit_width(facts.type)) / 8;
}

/// The elements for each index of an axis.
double elements_across(const Facts& facts, int64_t axis) {
    return elements_of(facts) / std::max(size_of(facts.dim(axis)), 1.0);
}

bool is_lookup(const InputRule& rule) {
    return rule.type == InputRule::Type::kIndex && !rule.decides_shape;
}

}  // namespace

Work estimate_work(const Inference& call) {
    const Operator& op = call.node().op();
    Work work;
    for (const Facts& output : call.outputs()) {
        work.operations += elements_of(output);
        work.bytes += bytes_of(output);
    }
    // A lookup reads no more of its table than it writes.
    const double cap = std::ranges::any_of(op.inputs, is_lookup) ? work.bytes : std::numeric_limits<double>::infinity();
    for (size_t index = 0; index < call.input_count(); ++index) {
        const double bytes = call.has(index) ? bytes_of(call.input(index)) : 0;
        work.bytes += std::min(bytes, cap);
    }
    if (op.operations != nullptr) {
        work.operations = op.operations(call);
    }
    return work;
}

double matmul_operations(const Inference& call) {
    return 2 * elements_of(call.outputs().front()) * size_of(call.input(0).dim(-1));
}

double convolution_operations(const Inference& call) {
    return 2 * elements_of(call.outputs().front()) * elements_across(call.input(1), 0);
}

double transposed_convolution_operations(const Inference& call) {
    return 2 * elements_of(call.input(0)) * elements_across(call.input(1), 0);
}

double recurrent_step_operations(const Inference& call) {
    return 2 * elements_of(call.input(0)) * size_of(call.input(1).dim(-1));
}

}  // namespace sardonyx
