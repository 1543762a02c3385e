#pragma once

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "core/fail.h"
#include "graph/ops/nn/resizing.h"
#include "kernels/cpu/movement/assembly.h"
#include "kernels/cpu/resample/resize_tables.h"

// Text attributes that choose among the methods of a kernel.

namespace sardonyx::cpu {

/// The meaning of a text attribute. The first spelling is the default.
template <typename Choice>
Choice spelled_choice(const Attributes& attributes, std::string_view name,
                      std::initializer_list<std::pair<std::string_view, Choice>> spellings) {
    const std::string_view text = attributes.text(name, spellings.begin()->first);
    const auto found = std::ranges::find(spellings, text, &std::pair<std::string_view, Choice>::first);
    require(found != spellings.end(), "attribute '{}' cannot be '{}'", name, text);
    return found->second;
}

inline Interpolation interpolation_of(const Attributes& attributes) {
    return spelled_choice<Interpolation>(
        attributes, "mode",
        {{"nearest", Interpolation::kNearest}, {"linear", Interpolation::kLinear}, {"cubic", Interpolation::kCubic}});
}

inline ResizeMethod resize_method(const Attributes& attributes) {
    return {.interpolation = interpolation_of(attributes),
            .rounding = spelled_choice<NearestRounding>(attributes, "nearest_mode",
                                                        {{"round_prefer_floor", NearestRounding::kHalfDown},
                                                         {"round_prefer_ceil", NearestRounding::kHalfUp},
                                                         {"floor", NearestRounding::kDown},
                                                         {"ceil", NearestRounding::kUp},
                                                         {kLegacyNearestMode, NearestRounding::kUpIfShrinking}}),
            .cubic_slope = attributes.real("cubic_coeff_a", -0.75F),
            .antialias = attributes.flag("antialias"),
            .exclude_outside = attributes.flag("exclude_outside")};
}

inline PadMode pad_mode(const Attributes& attributes) {
    return spelled_choice<PadMode>(attributes, "mode",
                                   {{"constant", PadMode::kConstant},
                                    {"edge", PadMode::kEdge},
                                    {"reflect", PadMode::kReflect},
                                    {"wrap", PadMode::kWrap}});
}

}  // namespace sardonyx::cpu
