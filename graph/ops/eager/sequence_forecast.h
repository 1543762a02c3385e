#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "graph/graph.h"

// The shape functions of the operators on sequences. Only a forecast needs them, because a plan holds no sequence.

namespace sardonyx {

/// What is foreseen of a value. The shape of a sequence is what its members have in common.
struct Forecast : Facts {
    Forecast() = default;
    explicit Forecast(Facts facts) : Facts(std::move(facts)) {}

    Dim length;

    /// Tells the members of a sequence of known length apart. It may be null.
    std::function<Facts(int64_t position)> member;

    [[nodiscard]] Facts member_at(int64_t position) const;
};

Facts only_shape(const Facts& facts);

/// What holds of a value that is one of the two.
Forecast either_of(const Forecast& first, const Forecast& second);

Forecast sequence_of(int64_t length, std::function<Facts(int64_t position)> member);

/// Nothing for an operator that neither makes nor takes a sequence.
std::optional<Forecast> forecast_sequence_operator(const Node& node, std::span<const Forecast> inputs);

}  // namespace sardonyx
