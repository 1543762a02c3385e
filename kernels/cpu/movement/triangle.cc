#include "kernels/cpu/movement/triangle.h"

#include <algorithm>
#include <cstring>

#include "core/tensor/element_traits.h"

namespace sardonyx::cpu {

void keep_triangle(const Source& matrices, int64_t diagonal, bool upper, void* output, ThreadPool& pool) {
    const Geometry& geometry = matrices.geometry;
    const auto size = static_cast<int64_t>(element_size(geometry.type));
    const int64_t columns = geometry.shape.back();
    const int64_t rows = geometry.shape[geometry.rank() - 2];
    diagonal = std::clamp(diagonal, -rows - 1, columns);
    pool.parallel_for(geometry.element_count() / columns, kCostOfAnIndex + columns / 2, [&](WorkRange range) {
        for (int64_t row = range.begin; row < range.end; ++row) {
            const int64_t border = std::clamp<int64_t>(row % rows + diagonal + (upper ? 0 : 1), 0, columns);
            const int64_t first = row * columns + (upper ? border : 0);
            const int64_t kept = upper ? columns - border : border;
            auto* result = static_cast<std::byte*>(output);
            std::memset(result + row * columns * size, 0, columns * size);
            std::memcpy(result + first * size, static_cast<const std::byte*>(matrices.data) + first * size,
                        kept * size);
        }
    });
}

}  // namespace sardonyx::cpu
