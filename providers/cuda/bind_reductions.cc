// Reductions, scans, softmax and normalisations.

#include "graph/edge_layout.h"
#include "graph/ops/math/reductions.h"
#include "graph/ops/nn/normalizations.h"
#include "kernels/cuda/elementwise/elementwise.h"
#include "kernels/cuda/norm/nhwc_groups.h"
#include "kernels/cuda/norm/rows.h"
#include "kernels/cuda/reduce/inner_products.h"
#include "kernels/cuda/reduce/reductions.h"
#include "providers/cuda/kernel_entry.h"

namespace sardonyx::cuda {
namespace {

template <BinaryKind kKind, bool kAverages = false>
Kernel bind_reduction(const BindRequest& request) {
    const bool is_pooling = request.node.op().name.starts_with("Global");
    return kernel_of({kAnyStrides}, kRowMajor, [is_pooling](const Signature& signature) {
        const AxisSet axes = is_pooling ? AxisSet().set() << 2 : *reduced_axes(signature.call());
        return reduce({kKind, kAverages}, signature.inputs[0], axes);
    });
}

Job plan_arg_extreme(const Signature& signature) {
    const auto& extreme = signature.node.parameters.as<ArgExtremeParameters>();
    const size_t axis = normalize_axis(extreme.axis, signature.inputs[0].rank());
    return find_extremes(signature.inputs[0], axis, signature.node.is("ArgMax"), extreme.prefers_last);
}

Job plan_inner_products(const Signature& signature) {
    return inner_products(signature.inputs[0], signature.inputs[1], signature.output.shape);
}

Job plan_cumulative(const Signature& signature) {
    const Inference& call = signature.call();
    const auto& scan = call.parameters<CumulativeParameters>();
    return accumulate(signature.output, normalize_axis(call.planned_integers(1).front(), signature.output.rank()),
                      {call.node().is("CumProd"), scan.exclusive, scan.reverse});
}

Job plan_softmax(const Signature& signature) {
    const Geometry& tensor = signature.output;
    return softmax(tensor, tensor.shape[axis_of(signature.node, tensor.rank())], signature.node.is("LogSoftmax"));
}

Kernel bind_softmax(const BindRequest& request) {
    const Access along_axis{Access::Kind::kDense, request.node.parameters.as<AlongAxis>().axis};
    return kernel_of({along_axis}, along_axis, plan_softmax, {0});
}

Kernel row_normalization(const NormalizationParameters& norm, bool subtracts_mean) {
    const auto plan = [=](const Signature& signature) {
        return normalize({.tensor = signature.output,
                          .axis = normalize_axis(norm.axis, signature.output.rank()),
                          .data = signature.inputs[0],
                          .gain = optional_input(signature, 1),
                          .shift = optional_input(signature, 2),
                          .residual = optional_input(signature, kNormalizedResidualInput),
                          .epsilon = norm.epsilon,
                          .subtracts_mean = subtracts_mean});
    };
    return kernel_of({kContiguousRows}, kRowMajor, plan, {0, kNormalizedResidualInput});
}

Kernel bind_layer_normalization(const BindRequest& request) {
    const Node& node = request.node;
    return row_normalization(node.parameters.as<NormalizationParameters>(), node.is("LayerNormalization"));
}

Kernel bind_add_normalization(const BindRequest& request) {
    const auto& add = request.node.parameters.as<AddNormalizationParameters>();
    return row_normalization(add.norm, add.subtracts_mean);
}

/// Sees the tensor as [batch, groups, channels of a group, pixels].
Job plan_group_normalization(const Signature& signature) {
    const auto& norm = signature.node.parameters.as<GroupNormalizationParameters>();
    const auto& [type, shape, strides] = signature.output;
    const int64_t groups = norm.groups.value_or(shape[1]);
    const Geometry parameters = Geometry::dense(type, {groups, signature.inputs[1].shape[0] / groups, 1});
    const Geometry tensor = Geometry::dense(type, {shape[0], groups, shape[1] / groups, strides[1]});
    return normalize({.tensor = tensor,
                      .axis = 2,
                      .data = tensor,
                      .gain = parameters,
                      .shift = parameters,
                      .epsilon = norm.epsilon,
                      .subtracts_mean = true});
}

Kernel in_place(Job (*plan)(const Signature&)) {
    return kernel_of({kRowMajor}, kRowMajor, plan, {0});
}

Job plan_nhwc_group_normalization(const Signature& signature) {
    const auto& norm = signature.node.parameters.as<GroupNormalizationParameters>();
    return normalize_nhwc_groups(signature.output, norm.groups.value_or(signature.output.shape[1]),
                                 signature.inputs[1].shape[0], norm.epsilon);
}

/// It keeps the layout of its input.
Kernel bind_group_normalization(const BindRequest& request) {
    if (is_channels_last(*request.node.input(0))) {
        return kernel_of({kChannelsLast, kRowMajor}, kChannelsLast, plan_nhwc_group_normalization, {0});
    }
    return in_place(plan_group_normalization);
}

}  // namespace

std::vector<KernelEntry> reduction_entries() {
    return {
        {"ReduceSum", bind_reduction<BinaryKind::kAdd>, is_device_number},
        {"ReduceMean", bind_reduction<BinaryKind::kAdd, true>, is_device_number},
        {"ReduceProd", bind_reduction<BinaryKind::kMultiply>, is_device_number},
        {"ReduceMin", bind_reduction<BinaryKind::kMin>, is_device_number},
        {"ReduceMax", bind_reduction<BinaryKind::kMax>, is_device_number},
        {"GlobalAveragePool", bind_reduction<BinaryKind::kAdd, true>, is_device_float},
        {"GlobalMaxPool", bind_reduction<BinaryKind::kMax>, is_device_float},
        {"ArgMin", kernel_of({kAnyStrides}, kRowMajor, plan_arg_extreme), is_device_number},
        {"ArgMax", kernel_of({kAnyStrides}, kRowMajor, plan_arg_extreme), is_device_number},
        {"InnerProducts", kernel_of({kContiguousRows}, kRowMajor, plan_inner_products), is_device_float},
        {"CumSum", in_place(plan_cumulative), is_device_number},
        {"CumProd", in_place(plan_cumulative), is_device_number},
        {"Softmax", bind_softmax, is_device_float},
        {"LogSoftmax", bind_softmax, is_device_float},
        {"LayerNormalization", bind_layer_normalization, is_device_float},
        {"RMSNormalization", bind_layer_normalization, is_device_float},
        {kAddNormalization, bind_add_normalization, is_device_float},
        {"GroupNormalization", bind_group_normalization, is_device_float},
    };
}

}  // namespace sardonyx::cuda
