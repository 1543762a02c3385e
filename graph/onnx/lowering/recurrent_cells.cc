#include "graph/onnx/lowering/recurrent_cells.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/fail.h"

namespace sardonyx {
namespace {

/// A function with the defaults of its parameters, and how many of those it has.
struct GateActivationRule {
    GateActivation function;
    int parameters = 0;
};

constexpr std::array kGateActivations{
    GateActivationRule{{GateActivation::Kind::kSigmoid}},
    GateActivationRule{{GateActivation::Kind::kTanh}},
    GateActivationRule{{GateActivation::Kind::kRelu}},
    GateActivationRule{{GateActivation::Kind::kSoftsign}},
    GateActivationRule{{GateActivation::Kind::kSoftplus}},
    GateActivationRule{{GateActivation::Kind::kLeakyRelu, 0.01F}, 1},
    GateActivationRule{{GateActivation::Kind::kThresholdedRelu, 1}, 1},
    GateActivationRule{{GateActivation::Kind::kElu, 1}, 1},
    GateActivationRule{{GateActivation::Kind::kAffine, 1, 0}, 2},
    GateActivationRule{{GateActivation::Kind::kScaledTanh, 1, 1}, 2},
    GateActivationRule{{GateActivation::Kind::kHardSigmoid, 0.2F, 0.5F}, 2},
};

const GateActivationRule& gate_activation_named(const std::string& name) {
    const auto* found = std::ranges::find_if(kGateActivations, [&](const GateActivationRule& entry) {
        return std::ranges::equal(name, name_of(entry.function.kind),
                                  [](unsigned char given, char lower) { return std::tolower(given) == lower; });
    });
    require(found != kGateActivations.end(), "there is no activation '{}'", name);
    return *found;
}

/// Each function takes the next alpha and the next beta only if it has a use for them.
void read_gate_activations(const Attributes& attributes, const std::vector<std::string>& defaults,
                           RecurrenceParameters& layer) {
    const size_t count = defaults.size() * static_cast<size_t>(layer.directions());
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
        const GateActivationRule& entry = gate_activation_named(names[index % names.size()]);
        GateActivation& function = layer.cell.activations[index / defaults.size()][index % defaults.size()];
        function = entry.function;
        if (entry.parameters >= 1) {
            take("activation_alpha", alphas, function.alpha);
        }
        if (entry.parameters == 2) {
            take("activation_beta", betas, function.beta);
        }
    }
}

}  // namespace

RecurrenceParameters read_recurrence(const Attributes& attributes, std::string_view op) {
    RecurrenceParameters layer;
    CellSettings& cell = layer.cell;
    attributes.read("direction", layer.direction);
    attributes.read("hidden_size", layer.hidden_size);
    attributes.read("input_forget", cell.couples_input_and_forget);
    attributes.read("linear_before_reset", cell.linear_before_reset);
    attributes.read("clip", cell.clip);
    require(!cell.clip || *cell.clip > 0, "attribute 'clip' cannot be {}", cell.clip.value_or(0));
    if (op == "LSTM") {
        cell.kind = CellSettings::Kind::kLstm;
        read_gate_activations(attributes, {"sigmoid", "tanh", "tanh"}, layer);
    } else if (op == "GRU") {
        cell.kind = CellSettings::Kind::kGru;
        read_gate_activations(attributes, {"sigmoid", "tanh"}, layer);
    } else {
        read_gate_activations(attributes, {"tanh"}, layer);
    }
    return layer;
}

}  // namespace sardonyx
