// Operators that combine elements along axes or within windows.

#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/windows.h"
#include "kernels/cpu/gemm/determinant.h"
#include "kernels/cpu/gemm/inner_products.h"
#include "kernels/cpu/pool/pooling.h"
#include "kernels/cpu/reduce/axis_scans.h"
#include "kernels/cpu/reduce/reduction.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

Routine reduce(ReductionKind kind, const Geometry& input, const AxisSet& axes) {
    return {[reduction = Reduction(kind, input, axes)](const Operands& operands) {
        reduction.run(operands.input(0), operands.output, operands.pool);
    }};
}

template <ReductionKind kKind>
Kernel bind_reduction(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kAnyStrides}, kRowMajor, [](const Signature& signature) {
                return reduce(kKind, signature.inputs[0], *reduced_axes(signature.call()));
            }};
}

template <ReductionKind kKind>
Kernel bind_global_pool(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kAnyStrides}, kRowMajor, [](const Signature& signature) {
                return reduce(kKind, signature.inputs[0], AxisSet().set() << 2);
            }};
}

template <bool kLargest>
Kernel bind_arg_extreme(const Node& node, WeightPacker* /*packer*/) {
    return {
        {kAnyStrides}, kRowMajor, [extreme = node.parameters.as<ArgExtremeParameters>()](const Signature& signature) {
            const size_t axis = normalize_axis(extreme.axis, signature.inputs[0].rank());
            return Routine{[=, input = signature.inputs[0]](const Operands& operands) {
                find_extremes(input, axis, kLargest, extreme.prefers_last, operands.input(0),
                              operands.result<int64_t>(), operands.pool);
            }};
        }};
}

Kernel bind_cumulative(const Node& node, WeightPacker* /*packer*/) {
    const auto& scan = node.parameters.as<CumulativeParameters>();
    const Accumulation how{.multiplies = node.is("CumProd"), .exclusive = scan.exclusive, .reverse = scan.reverse};
    return {{kRowMajor}, kRowMajor, [=](const Signature& signature) {
                const size_t axis =
                    normalize_axis(signature.call().planned_integers(1).front(), signature.output.rank());
                const auto execute = [=, tensor = signature.output](const Operands& operands) {
                    accumulate_along(tensor, axis, how, operands.input(0), operands.output, operands.pool);
                };
                return Routine{.execute = execute, .overwritable_inputs = {0}};
            }};
}

Kernel bind_log_cumulative(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {
        {kRowMajor}, kRowMajor, [](const Signature& signature) {
            const auto execute = [tensor = signature.output,
                                  axis = axis_of(signature.node, signature.output.rank())](const Operands& operands) {
                accumulate_powers_along(tensor, axis, operands.input(0), operands.output, operands.pool);
            };
            return Routine{.execute = execute, .overwritable_inputs = {0}};
        }};
}

Kernel bind_inner_products(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kContiguousRows}, kRowMajor, [](const Signature& signature) {
                const InnerProducts products(signature.inputs[0], signature.inputs[1], signature.output.shape);
                return Routine{[products](const Operands& operands) {
                    products.run(operands.input<float>(0), operands.input<float>(1), operands.result<float>(),
                                 operands.pool);
                }};
            }};
}

Kernel bind_determinant(const Node& /*node*/, WeightPacker* /*packer*/) {
    return {{kRowMajor}, kRowMajor, [](const Signature& signature) {
                const Geometry matrices = signature.inputs[0];
                const auto execute = [matrices, count = signature.output.element_count()](const Operands& operands) {
                    auto* copies = reinterpret_cast<double*>(operands.scratch);
                    std::copy_n(operands.input<double>(0), matrices.element_count(), copies);
                    compute_determinants(copies, count, matrices.shape.back(), operands.result<double>(),
                                         operands.pool);
                };
                return Routine{execute, matrices.byte_size()};
            }};
}

Kernel pooling_kernel(PoolingKind kind) {
    return {{kChannelsLast}, kChannelsLast, [kind](const Signature& signature) {
                const auto& pool = signature.node.parameters.as<PoolParameters>();
                const Geometry& input = signature.inputs[0];
                const Pooling pooling(kind, input, resolve_window(pool, input.shape), signature.threads);
                const auto execute = [pooling](const Operands& operands) {
                    pooling.run(operands.input(0), operands.output, operands.scratch, operands.pool);
                };
                return Routine{execute, pooling.scratch_size()};
            }};
}

Kernel bind_max_pool(const Node& /*node*/, WeightPacker* /*packer*/) {
    return pooling_kernel(PoolingKind::kMaximum);
}

Kernel bind_sum_pool(const Node& /*node*/, WeightPacker* /*packer*/) {
    return pooling_kernel(PoolingKind::kSum);
}

Kernel bind_average_pool(const Node& node, WeightPacker* /*packer*/) {
    return pooling_kernel(node.parameters.as<PoolParameters>().counts_padding ? PoolingKind::kAverageWithPadding
                                                                              : PoolingKind::kAverage);
}

}  // namespace

std::vector<KernelEntry> reduction_entries() {
    return {
        {"ReduceSum", bind_reduction<ReductionKind::kSum>},
        {"ReduceMean", bind_reduction<ReductionKind::kMean>},
        {"ReduceProd", bind_reduction<ReductionKind::kProduct>},
        {"ReduceMin", bind_reduction<ReductionKind::kMin>},
        {"ReduceMax", bind_reduction<ReductionKind::kMax>},
        {"GlobalAveragePool", bind_global_pool<ReductionKind::kMean>},
        {"GlobalMaxPool", bind_global_pool<ReductionKind::kMax>},
        {"ArgMin", bind_arg_extreme<false>},
        {"ArgMax", bind_arg_extreme<true>},
        {"CumSum", bind_cumulative},
        {"CumProd", bind_cumulative},
        {"LogCumSumExp", bind_log_cumulative},
        {"InnerProducts", bind_inner_products},
        {"Det", bind_determinant, [](ElementType) { return ElementType::kFloat64; }},
        {"MaxPool", bind_max_pool, type_of_maxima},
        {"SumPool", bind_sum_pool, nearest_wide_float},
        {"AveragePool", bind_average_pool, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
