#include "kernels/cpu/elementwise/row_chain.h"

#include <array>
#include <memory>

#include "kernels/cpu/elementwise/element_reader.h"

namespace sardonyx::cpu {

RowFunction chained_rows(std::vector<RowLink> links, size_t input_count) {
    int64_t cost = 0;
    for (const RowLink& link : links) {
        cost += link.function.cost;
    }
    const ElementType type = links.back().function.output_type;
    // Every plan copies the function, so its links are shared.
    const auto apply = [chain = std::make_shared<const std::vector<RowLink>>(std::move(links))](
                           const void* const* inputs, void* output, int64_t count) {
        // The output may be an input that a later link reads, so only the last link writes to it.
        Block passing;
        const void* value = inputs[0];
        for (const RowLink& link : *chain) {
            const void* operand = inputs[link.operand];
            const std::array operands = link.is_operand_first ? std::array{operand, value} : std::array{value, operand};
            link.function.apply(operands.data(), &link == &chain->back() ? output : passing.data(), count);
            value = passing.data();
        }
    };
    return {std::vector(input_count, type), type, apply, cost};
}

}  // namespace sardonyx::cpu
