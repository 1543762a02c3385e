#pragma once

#include <array>
#include <type_traits>

#include "core/platform/cpu_features.h"

namespace sardonyx::cpu {

/// Picks the table of kernels for the active instruction set. One that was not compiled is null.
///
/// Highway's own dispatch is not used, because its choice is global to the process and ours can be capped.
template <typename Table>
const Table& active_table(const Table& portable, std::type_identity_t<const Table*> avx2,
                          std::type_identity_t<const Table*> avx512) {
    const Table* table = std::array{&portable, avx2, avx512}[static_cast<std::size_t>(active_instruction_set())];
    return table != nullptr ? *table : portable;
}

}  // namespace sardonyx::cpu
