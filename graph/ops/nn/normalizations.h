#pragma once

#include <optional>
#include <string_view>

#include "graph/parameters.h"

namespace sardonyx {

inline constexpr float kDefaultEpsilon = 1e-5F;

/// Layer and RMS normalisation, over every axis from `axis` on.
struct NormalizationParameters {
    int64_t axis = -1;
    float epsilon = kDefaultEpsilon;
};

inline auto fields_of(const NormalizationParameters& norm) {
    return fields({{"axis", norm.axis}, {"epsilon", norm.epsilon}});
}

/// AddNormalization(data, gain, shift, residual) normalises `data + residual`, which broadcast. The gain and the shift
/// may be omitted. A second output is the sum.
inline constexpr std::string_view kAddNormalization = "AddNormalization";
inline constexpr size_t kNormalizedResidualInput = 3;

struct AddNormalizationParameters {
    NormalizationParameters norm;
    bool subtracts_mean = true;
};

inline auto fields_of(const AddNormalizationParameters& add) {
    return fields({{"axis", add.norm.axis}, {"epsilon", add.norm.epsilon}, {"subtracts_mean", add.subtracts_mean}});
}

struct GroupNormalizationParameters {
    std::optional<int64_t> groups;  ///< Without it, each channel is a group.
    bool per_group = false;         ///< Whether a group's channels share one scale and one bias.
    float epsilon = kDefaultEpsilon;
};

inline auto fields_of(const GroupNormalizationParameters& norm) {
    return fields({{"groups", norm.groups}, {"per_group", norm.per_group}, {"epsilon", norm.epsilon}});
}

/// Divides by `(bias + alpha * mean) ^ beta`, where the mean is that of the squares in `size` channels.
struct LrnParameters {
    int64_t size = 1;
    float alpha = 1e-4F;
    float beta = 0.75F;
    float bias = 1;
};

inline auto fields_of(const LrnParameters& norm) {
    return fields({{"size", norm.size}, {"alpha", norm.alpha}, {"beta", norm.beta}, {"bias", norm.bias}});
}

}  // namespace sardonyx
