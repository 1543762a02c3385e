#include <fmt/core.h>

#include "core/checked_arithmetic.h"
#include "graph/ops/nn/recurrence.h"
#include "kernels/cpu/recurrent/recurrence.h"
#include "providers/cpu/kernel_entry.h"

namespace sardonyx::cpu {
namespace {

HiddenWeights hidden_weights(const RecurrenceParameters& layer, int64_t size) {
    const int64_t gates = layer.gates();
    return {layer.directions(), gates, size, layer.cell.resets_before_product() ? gates - 1 : gates};
}

/// Null unless the weights are a float32 constant. A run reports any that have the wrong shape.
const float* pack_hidden_weights(const Node& node, const RecurrenceParameters& layer, WeightPacker* packer) {
    const Edge& given = *node.input(recurrence::kWeights);
    if (packer == nullptr || !given.is_constant() || given.facts.type != ElementType::kFloat32 ||
        given.facts.rank() != 3) {
        return nullptr;
    }
    const HiddenWeights weights = hidden_weights(layer, given.facts.dim(2).value());
    if (given.facts.dim(0) != weights.directions || given.facts.dim(1) != Dim(weights.gates) * weights.size ||
        weights.size == 0) {
        return nullptr;
    }
    return packer->packed(
        given, fmt::format("recurrent panels cut after {} gates", weights.early_gates), weights.packed_size(),
        [&](float* packed, ThreadPool& pool) { weights.pack(given.constant().data(), packed, pool); });
}

template <typename T>
RecurrenceOperands<T> recurrence_operands(const Operands& operands, const T* weights) {
    return {.projected = operands.input<T>(recurrence::kProjected),
            .weights = weights,
            .bias = operands.input<T>(recurrence::kBias),
            .lengths = operands.input<int64_t>(recurrence::kLengths),
            .initial_hidden = operands.input<T>(recurrence::kInitialHidden),
            .initial_cell = operands.input<T>(recurrence::kInitialCell),
            .peepholes = operands.input<T>(recurrence::kPeepholes),
            .history = operands.result<T>(0),
            .final_hidden = operands.result<T>(1),
            .final_cell = operands.result<T>(2)};
}

Routine prepare_recurrence(const Signature& signature, const RecurrenceParameters& layer, const float* packed) {
    const RecurrenceShape shape{.cell = layer.cell,
                                .weights = hidden_weights(layer, signature.output.shape[3]),
                                .steps = signature.output.shape[0],
                                .batch = signature.output.shape[2],
                                .reversed = layer.direction != RecurrenceDirection::kForward};
    if (signature.output.type == ElementType::kFloat64) {
        const Recurrence<double> steps(shape, signature.threads);
        const auto execute = [steps](const Operands& operands) {
            steps.run(recurrence_operands(operands, operands.input<double>(recurrence::kWeights)), operands.scratch,
                      operands.pool);
        };
        return {execute, steps.scratch_size()};
    }
    const Recurrence<float> steps(shape, signature.threads);
    const auto execute = [steps, packed, layout = shape.weights](const Operands& operands) {
        const float* weights = packed;
        if (weights == nullptr) {
            auto* panels = reinterpret_cast<float*>(operands.scratch + steps.scratch_size());
            layout.pack(operands.input(recurrence::kWeights), panels, operands.pool);
            weights = panels;
        }
        steps.run(recurrence_operands(operands, weights), operands.scratch, operands.pool);
    };
    const size_t panels_size = packed == nullptr ? storage_size(ElementType::kFloat32, shape.weights.packed_size()) : 0;
    return {execute, checked_add(steps.scratch_size(), panels_size)};
}

Kernel bind_recurrence(const Node& node, WeightPacker* packer) {
    const auto layer = node.parameters.as<RecurrenceParameters>();
    const float* packed = pack_hidden_weights(node, layer, packer);
    return {{kRowMajor, packed != nullptr ? kUnread : kRowMajor, kRowMajor},
            kRowMajor,
            [=](const Signature& signature) { return prepare_recurrence(signature, layer, packed); }};
}

}  // namespace

std::vector<KernelEntry> recurrence_entries() {
    return {{"Recurrence", bind_recurrence, nearest_wide_float}};
}

}  // namespace sardonyx::cpu
