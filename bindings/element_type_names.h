#pragma once

#include <string_view>

#include "sardonyx/element_type.h"

namespace sardonyx {

/// The inverse of `type_name`. It is `kUndefined` for any other text.
inline ElementType element_type_named(std::string_view name) {
    for (int number = 1; number <= static_cast<int>(kLastElementType); ++number) {
        if (const auto type = static_cast<ElementType>(number); type_name(type) == name) {
            return type;
        }
    }
    return ElementType::kUndefined;
}

}  // namespace sardonyx
