// Tree ensembles and support vector machines.

#include <memory>
#include <numeric>

#include "core/memory/aligned_memory.h"
#include "graph/ops/ml/predictors.h"
#include "kernels/cpu/gemm/generic_gemm.h"
#include "kernels/cpu/ml/support_vectors.h"
#include "kernels/cpu/ml/tree_ensemble.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

template <typename T>
Kernel tree_kernel(const TreeLists& lists) {
    const auto trees = std::make_shared<const TreeEnsemble<T>>(lists);
    return {{kRowMajor}, kRowMajor, [trees](const Signature& signature) {
                return Routine{[trees, shape = signature.inputs[0].shape](const Operands& operands) {
                    trees->score(operands.input<T>(0), shape[0], shape[1], operands.result<T>(), operands.pool);
                }};
            }};
}

Kernel bind_tree_scores(const Node& node) {
    const auto& lists = node.parameters.as<TreeLists>();
    return data_type_of(node) == ElementType::kFloat32 ? tree_kernel<float>(lists) : tree_kernel<double>(lists);
}

/// Calls `compute(operands, row, scratch)` for each row of the first input, with `scratch_size` bytes of its own.
template <typename Compute>
Routine for_each_row(const Signature& signature, int64_t row_cost, size_t scratch_size, Compute compute) {
    const size_t share = aligned_size(scratch_size);
    const auto execute = [=, rows = signature.inputs[0].shape[0]](const Operands& operands) {
        operands.pool.parallel_for(rows, row_cost, [&](WorkRange range) {
            for (int64_t row = range.begin; row < range.end; ++row) {
                compute(operands, row, static_cast<void*>(operands.scratch + range.thread * share));
            }
        });
    };
    return {execute, share * signature.threads};
}

Routine prepare_squared_distances(const Signature& signature) {
    return {[stacks = MatrixStacks(signature.inputs[0], signature.inputs[1])](const Operands& operands) {
        measure_distances(stacks, operands.input(0), operands.input(1), operands.output, operands.pool);
    }};
}

Routine prepare_vote_in_pairs(const Signature& signature) {
    const Integers& class_sizes = signature.node.parameters.as<VoteInPairsParameters>().class_sizes;
    const size_t classes = class_sizes.size();
    Integers starts(classes + 1);
    std::partial_sum(class_sizes.begin(), class_sizes.end(), starts.begin() + 1);
    const int64_t pairs = signature.inputs[2].element_count();
    const auto vote = [=](const Operands& operands, int64_t row, void* scratch) {
        operands.result<int64_t>(0)[row] =
            vote_in_pairs({starts, operands.input<float>(1), operands.input<float>(2)},
                          operands.input<float>(0) + row * starts.back(), operands.result<float>(1) + row * pairs,
                          std::span(static_cast<int64_t*>(scratch), classes));
    };
    return for_each_row(signature, 3 * signature.inputs[1].element_count(), classes * sizeof(int64_t), vote);
}

Routine prepare_couple_pairs(const Signature& signature) {
    constexpr int64_t kCyclesPerPair = 100;
    const int64_t pairs = signature.inputs[0].shape[1];
    const int64_t classes = signature.output.shape[1];
    const size_t scratch_length = classes * (classes + 1);
    const auto couple = [=](const Operands& operands, int64_t row, void* scratch) {
        couple_pairs(operands.input<float>(0) + row * pairs,
                     std::span(operands.result<float>() + row * classes, classes),
                     std::span(static_cast<float*>(scratch), scratch_length));
    };
    return for_each_row(signature, pairs * kCyclesPerPair, scratch_length * sizeof(float), couple);
}

}  // namespace

std::vector<KernelEntry> ml_predictor_entries() {
    return {
        {"TreeScores", bind_tree_scores},
        {"SquaredDistances", Kernel{{kRowMajor, kAnyStrides}, kRowMajor, prepare_squared_distances},
         nearest_wide_float},
        {"VoteInPairs", Kernel{{kRowMajor}, kRowMajor, prepare_vote_in_pairs}},
        {"CouplePairs", Kernel{{kRowMajor}, kRowMajor, prepare_couple_pairs}},
    };
}

}  // namespace sardonyx::cpu
