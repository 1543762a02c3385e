#include "kernels/cpu/movement/sequence_reversal.h"

#include "core/fail.h"
#include "core/tensor/element_traits.h"

namespace sardonyx::cpu {

void reverse_sequences(const Source& data, const Source& lengths, bool time_first, void* output, ThreadPool& pool) {
    const Shape& shape = data.geometry.shape;
    const int64_t batches = shape[time_first ? 1 : 0];
    const int64_t steps = shape[time_first ? 0 : 1];
    const int64_t size = element_count(shape.from(2)) * static_cast<int64_t>(element_size(data.geometry.type));
    const auto* source = static_cast<const std::byte*>(data.data);
    auto* result = static_cast<std::byte*>(output);
    pool.parallel_for(batches, steps * (kCostOfAnIndex + size / 8), [&](WorkRange range) {
        for (int64_t batch = range.begin; batch < range.end; ++batch) {
            const int64_t length = read_index(lengths, batch);
            require(length >= 0 && length <= steps, "a sequence of {} steps cannot have the length {}", steps, length);
            const auto slice = [&](int64_t step) { return time_first ? step * batches + batch : batch * steps + step; };
            for (int64_t step = 0; step < steps; ++step) {
                const int64_t origin = step < length ? length - 1 - step : step;
                copy_slice(result + slice(step) * size, source + slice(origin) * size, size);
            }
        }
    });
}

}  // namespace sardonyx::cpu
