#include "kernels/cpu/movement/one_hot.h"

#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/movement/copy.h"

namespace sardonyx::cpu {

void write_one_hot(const Geometry& tensor, size_t axis, const Source& indices, const void* values, void* output,
                   ThreadPool& pool) {
    const auto size = static_cast<int64_t>(element_size(tensor.type));
    const int64_t depth = tensor.shape[axis];
    const int64_t inner = element_count(tensor.shape.from(axis + 1));
    const int64_t part = depth * inner;
    pool.parallel_for(tensor.element_count() / part, kCostOfAnIndex * inner + part / 2, [&](WorkRange range) {
        auto* result = static_cast<std::byte*>(output);
        const int64_t count = (range.end - range.begin) * part;
        for_each_stretch(count, size, [&](int64_t begin, int64_t end) {
            copy_matrix(size, 1, end - begin, values, {0, 0}, result + (range.begin * part + begin) * size, {0, 1});
        });
        for (int64_t outer = range.begin; outer < range.end; ++outer) {
            stoppable_for(inner, kCostOfAnIndex, [&](int64_t position) {
                if (const int64_t index = read_index(indices, outer * inner + position);
                    index >= -depth && index < depth) {
                    const int64_t offset = outer * part + (index < 0 ? index + depth : index) * inner + position;
                    copy_slice(result + offset * size, static_cast<const std::byte*>(values) + size, size);
                }
            });
        }
    });
}

}  // namespace sardonyx::cpu
