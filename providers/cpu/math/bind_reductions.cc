// Operators that combine elements along axes or within windows.

#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/windows.h"
#include "kernels/cpu/gemm/determinant.h"
#include "kernels/cpu/gemm/inner_products.h"
#include "kernels/cpu/pool/pooling.h"
#include "kernels/cpu/reduce/arg_extremes.h"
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

Kernel reduction_kernel(ReductionKind kind) {
    return {{kAnyStrides}, kRowMajor, [kind](const Signature& signature) {
                return reduce(kind, signature.inputs[0], *reduced_axes(signature.call()));
            }};
}

Kernel global_pooling_kernel(ReductionKind kind) {
    return {{kAnyStrides}, kRowMajor, [kind](const Signature& signature) {
                return reduce(kind, signature.inputs[0], AxisSet().set() << 2);
            }};
}

Routine prepare_arg_extreme(const Signature& signature) {
    const auto extreme = signature.node.parameters.as<ArgExtremeParameters>();
    const size_t axis = normalize_axis(extreme.axis, signature.inputs[0].rank());
    return {[=, input = signature.inputs[0], largest = signature.node.is("ArgMax")](const Operands& operands) {
        find_extremes(input, axis, largest, extreme.prefers_last, operands.input(0), operands.result<int64_t>(),
                      operands.pool);
    }};
}

Kernel bind_cumulative(const Node& node) {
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

Routine prepare_log_cumulative(const Signature& signature) {
    const auto execute = [tensor = signature.output,
                          axis = axis_of(signature.node, signature.output.rank())](const Operands& operands) {
        accumulate_powers_along(tensor, axis, operands.input(0), operands.output, operands.pool);
    };
    return {.execute = execute, .overwritable_inputs = {0}};
}

Routine prepare_inner_products(const Signature& signature) {
    const InnerProducts products(signature.inputs[0], signature.inputs[1], signature.output.shape);
    return {[products](const Operands& operands) {
        products.run(operands.input<float>(0), operands.input<float>(1), operands.result<float>(), operands.pool);
    }};
}

Routine prepare_determinant(const Signature& signature) {
    const Geometry matrices = signature.inputs[0];
    const auto execute = [matrices, count = signature.output.element_count()](const Operands& operands) {
        auto* copies = reinterpret_cast<double*>(operands.scratch);
        std::copy_n(operands.input<double>(0), matrices.element_count(), copies);
        compute_determinants(copies, count, matrices.shape.back(), operands.result<double>(), operands.pool);
    };
    return {execute, matrices.byte_size()};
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

Kernel bind_average_pool(const Node& node) {
    return pooling_kernel(node.parameters.as<PoolParameters>().counts_padding ? PoolingKind::kAverageWithPadding
                                                                              : PoolingKind::kAverage);
}

}  // namespace

std::vector<KernelEntry> reduction_entries() {
    return {
        {"ReduceSum", reduction_kernel(ReductionKind::kSum)},
        {"ReduceMean", reduction_kernel(ReductionKind::kMean)},
        {"ReduceProd", reduction_kernel(ReductionKind::kProduct)},
        {"ReduceMin", reduction_kernel(ReductionKind::kMin)},
        {"ReduceMax", reduction_kernel(ReductionKind::kMax)},
        {"GlobalAveragePool", global_pooling_kernel(ReductionKind::kMean)},
        {"GlobalMaxPool", global_pooling_kernel(ReductionKind::kMax)},
        {"ArgMin", Kernel{{kAnyStrides}, kRowMajor, prepare_arg_extreme}},
        {"ArgMax", Kernel{{kAnyStrides}, kRowMajor, prepare_arg_extreme}},
        {"CumSum", bind_cumulative},
        {"CumProd", bind_cumulative},
        {"LogCumSumExp", Kernel{{kRowMajor}, kRowMajor, prepare_log_cumulative}},
        {"InnerProducts", Kernel{{kContiguousRows}, kRowMajor, prepare_inner_products}},
        {"Det", Kernel{{kRowMajor}, kRowMajor, prepare_determinant}, only_float64},
        {"MaxPool", pooling_kernel(PoolingKind::kMaximum), type_of_maxima},
        {"SumPool", pooling_kernel(PoolingKind::kSum), nearest_wide_float},
        {"AveragePool", bind_average_pool, nearest_wide_float},
    };
}

}  // namespace sardonyx::cpu
