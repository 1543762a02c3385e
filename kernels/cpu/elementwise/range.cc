#include "kernels/cpu/elementwise/range.h"

#include <type_traits>

#include "core/tensor/number_conversion.h"
#include "core/tensor/type_dispatch.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {

void fill_range(ElementType type, const void* start, const void* delta, void* output, int64_t count) {
    visit_type(type, [&]<typename T>(std::type_identity<T>) {
        // Unsigned for integers, so that a product on the way may wrap around.
        using Wide = std::conditional_t<std::is_integral_v<T>, std::uint64_t, double>;
        const auto first = convert_number<Wide>(*static_cast<const T*>(start));
        const auto step = convert_number<Wide>(*static_cast<const T*>(delta));
        stoppable_for(count, 4, [=](int64_t index) {
            static_cast<T*>(output)[index] = convert_number<T>(first + static_cast<Wide>(index) * step);
        });
    });
}

}  // namespace sardonyx::cpu
