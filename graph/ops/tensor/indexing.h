#pragma once

#include "graph/parameters.h"

namespace sardonyx {

struct GatherNdParameters {
    int64_t batch_axes = 0;
};

inline auto fields_of(const GatherNdParameters& gather) {
    return fields({{"batch_axes", gather.batch_axes}});
}

/// How an update combines with what is there.
enum class ScatterReduction : std::uint8_t { kNone, kAdd, kMultiply, kMin, kMax, kMean };

constexpr auto names_of(ScatterReduction /*reduction*/) {
    return names({"none", "add", "mul", "min", "max", "mean"});
}

struct ScatterParameters {
    int64_t axis = 0;  ///< Only ScatterElements has one.
    ScatterReduction reduction = ScatterReduction::kNone;
};

inline auto fields_of(const ScatterParameters& scatter) {
    return fields({{"axis", scatter.axis}, {"reduction", scatter.reduction}});
}

/// Whether a write that passes the end of an axis is an error, or goes on at its start.
enum class WriteMode : std::uint8_t { kLinear, kCircular };

constexpr auto names_of(WriteMode /*mode*/) {
    return names({"linear", "circular"});
}

struct TensorScatterParameters {
    int64_t axis = -2;
    WriteMode mode = WriteMode::kLinear;
};

inline auto fields_of(const TensorScatterParameters& scatter) {
    return fields({{"axis", scatter.axis}, {"mode", scatter.mode}});
}

struct ReverseSequenceParameters {
    bool time_first = true;  ///< The first two axes are the time and the batch, in either order.
};

inline auto fields_of(const ReverseSequenceParameters& reversal) {
    return fields({{"time_first", reversal.time_first}});
}

}  // namespace sardonyx
