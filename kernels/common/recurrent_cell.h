#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace sardonyx {

/// One of the functions that a recurrent cell may apply to its gates.
struct GateActivation {
    enum class Kind : std::uint8_t {
        kSigmoid,
        kTanh,
        kRelu,
        kAffine,
        kLeakyRelu,
        kThresholdedRelu,
        kScaledTanh,
        kHardSigmoid,
        kElu,
        kSoftsign,
        kSoftplus,
    };

    Kind kind = Kind::kTanh;
    float alpha = 0;
    float beta = 0;
};

struct CellSettings {
    enum class Kind : std::uint8_t { kSimple, kGru, kLstm };

    Kind kind = Kind::kSimple;
    std::optional<float> clip;  ///< A bound on what goes into a gate's activation.
    bool couples_input_and_forget = false;
    bool linear_before_reset = false;

    /// For each direction, the functions that the standard calls f, g and h.
    std::array<std::array<GateActivation, 3>, 2> activations;

    /// Whether a step has a second product, which depends on the gates of the first.
    [[nodiscard]] bool resets_before_product() const { return kind == Kind::kGru && !linear_before_reset; }
};

}  // namespace sardonyx
