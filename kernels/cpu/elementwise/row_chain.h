#pragma once

#include <vector>

#include "kernels/cpu/elementwise/row_functions.h"

namespace sardonyx::cpu {

/// One step of a chain. A binary function also reads one of the chain's inputs.
struct RowLink {
    RowFunction function;
    size_t operand = 0;
    bool is_operand_first = false;
};

/// Takes a block of the first input through functions of one type in turn.
RowFunction chained_rows(std::vector<RowLink> links, size_t input_count);

}  // namespace sardonyx::cpu
