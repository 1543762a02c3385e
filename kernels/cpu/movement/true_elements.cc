#include "kernels/cpu/movement/true_elements.h"

#include <algorithm>

#include "core/threading/checkpoint.h"
#include "kernels/common/strided.h"

namespace sardonyx::cpu {

int64_t count_true(const Source& mask) {
    const auto* flags = static_cast<const std::uint8_t*>(mask.data);
    int64_t count = 0;
    for_each_stretch(mask.geometry.element_count(), 1, [&](int64_t begin, int64_t end) {
        count += std::count_if(flags + begin, flags + end, [](std::uint8_t flag) { return flag != 0; });
    });
    return count;
}

void list_true(const Source& mask, int64_t count, int64_t* coordinates) {
    const int64_t total = mask.geometry.element_count();
    Cursor cursor(mask.geometry, 0);
    CheckpointCounter counter;
    for (int64_t position = 0, found = 0; position < total && found < count; ++position, cursor.advance()) {
        counter.add(8);
        if (static_cast<const std::uint8_t*>(mask.data)[position] != 0) {
            for (size_t axis = 0; axis < mask.geometry.rank(); ++axis) {
                coordinates[static_cast<int64_t>(axis) * count + found] = cursor.index(axis);
            }
            ++found;
        }
    }
}

}  // namespace sardonyx::cpu
