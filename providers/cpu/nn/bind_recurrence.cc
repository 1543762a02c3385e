#include <fmt/core.h>

#include <cctype>

#include "core/checked_arithmetic.h"
#include "core/fail.h"
#include "graph/ops/nn/recurrence.h"
#include "kernels/cpu/recurrent/recurrence.h"
#include "providers/cpu/bindings.h"

namespace sardonyx::cpu {
namespace {

/// A function with the defaults of its parameters, and how many of those it has.
struct NamedGateActivation {
    std::string_view name;
    GateActivation function;
    int parameters = 0;
};

constexpr std::array kGateActivations{
    NamedGateActivation{"sigmoid", {GateActivation::Kind::kSigmoid}},
    NamedGateActivation{"tanh", {GateActivation::Kind::kTanh}},
    NamedGateActivation{"relu", {GateActivation::Kind::kRelu}},
    NamedGateActivation{"softsign", {GateActivation::Kind::kSoftsign}},
    NamedGateActivation{"softplus", {GateActivation::Kind::kSoftplus}},
    NamedGateActivation{"leakyrelu", {GateActivation::Kind::kLeakyRelu, 0.01F}, 1},
    NamedGateActivation{"thresholdedrelu", {GateActivation::Kind::kThresholdedRelu, 1}, 1},
    NamedGateActivation{"elu", {GateActivation::Kind::kElu, 1}, 1},
    NamedGateActivation{"affine", {GateActivation::Kind::kAffine, 1, 0}, 2},
    NamedGateActivation{"scaledtanh", {GateActivation::Kind::kScaledTanh, 1, 1}, 2},
    NamedGateActivation{"hardsigmoid", {GateActivation::Kind::kHardSigmoid, 0.2F, 0.5F}, 2},
};

const NamedGateActivation& gate_activation_named(const std::string& name) {
    const auto* found = std::ranges::find_if(kGateActivations, [&](const NamedGateActivation& entry) {
        return std::ranges::equal(name, entry.name,
                                  [](unsigned char given, char lower) { return std::tolower(given) == lower; });
    });
    require(found != kGateActivations.end(), "there is no activation '{}'", name);
    return *found;
}

/// Each function takes the next alpha and the next beta only if it has a use for them.
void read_gate_activations(const Attributes& attributes, const std::vector<std::string>& defaults, CellSettings& cell) {
    const size_t count = defaults.size() * static_cast<size_t>(recurrence::direction_count(attributes));
    const bool is_listed = attributes.has("activations");
    const std::vector<std::string>& names = is_listed ? attributes.texts("activations") : defaults;
    // The default of an RNN lists two, even for one direction.
    require(!is_listed || names.size() == count || names.size() == 2 * defaults.size(),
            "there must be {} activations, not {}", count, names.size());
    const auto take = [&](std::string_view list, size_t& taken, float& parameter) {
        if (attributes.has(list) && taken < attributes.reals(list).size()) {
            parameter = attributes.reals(list)[taken++];
        }
    };
    size_t alphas = 0;
    size_t betas = 0;
    for (size_t index = 0; index < count; ++index) {
        const NamedGateActivation& entry = gate_activation_named(names[index % names.size()]);
        GateActivation& function = cell.activations[index / defaults.size()][index % defaults.size()];
        function = entry.function;
        if (entry.parameters >= 1) {
            take("activation_alpha", alphas, function.alpha);
        }
        if (entry.parameters == 2) {
            take("activation_beta", betas, function.beta);
        }
    }
}

CellSettings cell_settings(const Attributes& attributes) {
    CellSettings cell{.couples_input_and_forget = attributes.flag("input_forget"),
                      .linear_before_reset = attributes.flag("linear_before_reset")};
    if (attributes.has("clip")) {
        cell.clip = attributes.real("clip");
        require(*cell.clip > 0, "attribute 'clip' cannot be {}", *cell.clip);
    }
    if (attributes.text("cell") == "LSTM") {
        cell.kind = CellSettings::Kind::kLstm;
        read_gate_activations(attributes, {"sigmoid", "tanh", "tanh"}, cell);
    } else if (attributes.text("cell") == "GRU") {
        cell.kind = CellSettings::Kind::kGru;
        read_gate_activations(attributes, {"sigmoid", "tanh"}, cell);
    } else {
        read_gate_activations(attributes, {"tanh"}, cell);
    }
    return cell;
}

HiddenWeights hidden_weights(const Attributes& attributes, const CellSettings& cell, int64_t size) {
    const int64_t gates = recurrence::gate_count(attributes);
    return {recurrence::direction_count(attributes), gates, size, cell.resets_before_product() ? gates - 1 : gates};
}

/// Null unless the weights are a float32 constant. A run reports any that have the wrong shape.
const float* pack_hidden_weights(const Node& node, const CellSettings& cell, WeightPacker* packer) {
    const Edge& given = *node.input(recurrence::kWeights);
    if (packer == nullptr || !given.is_constant() || given.facts.type != ElementType::kFloat32 ||
        given.facts.rank() != 3) {
        return nullptr;
    }
    const HiddenWeights weights = hidden_weights(node.attributes, cell, given.facts.dim(2).value());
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

Routine prepare_recurrence(const Signature& signature, const CellSettings& cell, const float* packed) {
    const Attributes& attributes = signature.node.attributes;
    const RecurrenceShape shape{.cell = cell,
                                .weights = hidden_weights(attributes, cell, signature.output.shape[3]),
                                .steps = signature.output.shape[0],
                                .batch = signature.output.shape[2],
                                .reversed = attributes.text("direction", "forward") != "forward"};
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
    const CellSettings cell = cell_settings(node.attributes);
    const float* packed = pack_hidden_weights(node, cell, packer);
    return {{kRowMajor, packed != nullptr ? kUnread : kRowMajor, kRowMajor},
            kRowMajor,
            [=](const Signature& signature) { return prepare_recurrence(signature, cell, packed); }};
}

}  // namespace

std::vector<Binding> recurrence_bindings() {
    return {{"Recurrence", bind_recurrence, nearest_wide_float}};
}

}  // namespace sardonyx::cpu
