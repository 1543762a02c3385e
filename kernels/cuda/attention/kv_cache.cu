#include "kernels/cuda/attention/kv_cache.h"

#include <utility>

#include "kernels/common/attention.h"
#include "kernels/cuda/device/bytes.cuh"
#include "kernels/cuda/device/tasks.cuh"

namespace sardonyx::cuda {
namespace {

/// Numbers the chunks of some slots of every head of a cache.
class CacheChunks {
public:
    struct Place {
        int64_t entry;
        int64_t head;
        int64_t slot;
        int64_t column;
    };

    CacheChunks(const CacheShape& shape, int64_t slots)
        : shape_(shape),
          slots_(slots),
          chunk_length_(kChunkBytes / shape.element_size),
          chunks_per_slot_(ceil_divide(shape.size, chunk_length_)) {}

    [[nodiscard]] constexpr const CacheShape& shape() const { return shape_; }
    [[nodiscard]] constexpr int64_t count() const { return shape_.entries * shape_.heads * slots_ * chunks_per_slot_; }

    [[nodiscard]] SARDONYX_DEVICE Place place(int64_t index) const {
        const int64_t column = take_coordinate(index, chunks_per_slot_) * chunk_length_;
        const int64_t slot = take_coordinate(index, slots_);
        const int64_t head = take_coordinate(index, shape_.heads);
        return {index, head, slot, column};
    }

    /// The present is `kept` tokens of the past, then the fresh ones, and then zeros.
    SARDONYX_DEVICE void write(const Place& place, int64_t kept, const void* past, const void* fresh,
                               void* present) const {
        const auto offset = [&](const CacheShape::TokenStrides& strides, int64_t token) {
            return CacheShape::offset(strides, place.entry, place.head, token) + place.column;
        };
        const bool is_kept = place.slot < kept;
        const void* const source = is_kept ? past : fresh;
        copy_run(static_cast<int>(shape_.element_size), place.slot < kept + shape_.fresh_tokens ? source : nullptr,
                 is_kept ? offset(shape_.past, place.slot) : offset(shape_.fresh, place.slot - kept), present,
                 offset(shape_.present, place.slot),
                 static_cast<int>(least(chunk_length_, shape_.size - place.column)));
    }

private:
    CacheShape shape_;
    int64_t slots_;
    int64_t chunk_length_;
    int64_t chunks_per_slot_;
};

/// It takes the operator's inputs, which `graph/ops/nn/decoding.cc` defines.
struct CacheUpdate {
    int64_t tasks;
    CacheChunks chunks;
    int64_t length_step;  ///< Zero if all entries have one length.
    bool is_in_place;     ///< The slots then count from the first fresh token.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const CacheShape& shape = chunks.shape();
        CacheChunks::Place place = chunks.place(task);
        const int64_t length = static_cast<const int64_t*>(at.inputs[2])[place.entry * length_step];
        const int64_t total = *static_cast<const int64_t*>(at.inputs[3]);
        const int64_t kept = shape.kept_tokens(length);
        if (length <= 0 || length > least(total, shape.capacity) || kept > shape.past_capacity) {
            report(at, Fault::kCacheLength, length);
        } else if (!is_in_place || place.slot < shape.fresh_tokens) {
            place.slot += is_in_place ? kept : 0;
            chunks.write(place, kept, at.inputs[0], at.inputs[1], at.output);
        }
    }
};

/// The two halves of SlideCache, which take its inputs and outputs.
template <bool kStages>
struct CacheSlide {
    int64_t tasks;
    CacheChunks chunks;
    SlidingCacheShape shape;
    int64_t length_step;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const CacheChunks::Place place = chunks.place(task);
        const int64_t length = static_cast<const int64_t*>(at.inputs[2])[place.entry * length_step];
        const int64_t earlier = shape.staging.kept_tokens(length);
        const int64_t first_staged = shape.first_position(earlier);
        const int64_t resident = earlier - first_staged;
        if constexpr (kStages) {
            if (place.head == 0 && place.slot == 0 && place.column == 0) {
                static_cast<int64_t*>(at.further_outputs[1])[place.entry] = first_staged;
            }
            if (length <= 0) {
                report(at, Fault::kCacheLength, length);
            } else if (place.slot < resident + shape.staging.fresh_tokens) {
                chunks.write(place, resident, at.inputs[0], at.inputs[1], at.further_outputs[0]);
            }
        } else {
            const int64_t shift = shape.first_position(length) - first_staged;
            const int64_t kept = length - first_staged - shift;
            const bool changes = place.slot < kept && (shift > 0 || place.slot >= resident);
            const int64_t skipped = shift * shape.keeping.past[2] * shape.keeping.element_size;
            if (changes || at.inputs[0] != at.output) {
                chunks.write(place, kept, static_cast<const std::byte*>(at.further_outputs[0]) + skipped, nullptr,
                             at.output);
            }
        }
    }
};

struct PastJoin {
    int64_t tasks;
    std::array<CacheChunks, 2> caches;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const size_t which = task < caches[0].count() ? 0 : 1;
        const CacheChunks& cache = caches[which];
        cache.write(cache.place(which == 0 ? task : task - caches[0].count()), cache.shape().past_capacity,
                    at.inputs[attention_input::kPastKeys + which], at.inputs[attention_input::kKeys + which],
                    at.further_outputs[which]);
    }
};

}  // namespace

Job update_cache(const CacheShape& shape, bool has_length_for_each_entry) {
    return {[shape, length_step = has_length_for_each_entry ? 1 : 0](const Addresses& at, Queue& queue) {
        const bool is_in_place = at.inputs[0] == at.output && shape.past_capacity == shape.capacity;
        // Without fresh tokens there are still the lengths to check.
        const CacheChunks chunks(shape, is_in_place ? greatest(shape.fresh_tokens, 1) : shape.capacity);
        launch(CacheUpdate{chunks.count(), chunks, length_step, is_in_place}, at, queue);
    }};
}

Job slide_cache(const SlidingCacheShape& shape, bool has_length_for_each_entry) {
    return {[shape, length_step = has_length_for_each_entry ? 1 : 0](const Addresses& at, Queue& queue) {
        const CacheChunks staged(shape.staging, shape.staging.capacity);
        const CacheChunks kept(shape.keeping, shape.keeping.capacity);
        launch(CacheSlide<true>{staged.count(), staged, shape, length_step}, at, queue);
        launch(CacheSlide<false>{kept.count(), kept, shape, length_step}, at, queue);
    }};
}

Job after_joining_past(const std::array<CacheShape, 2>& caches, Job attention) {
    const CacheChunks keys(caches[0], caches[0].capacity);
    const CacheChunks values(caches[1], caches[1].capacity);
    attention.run = [join = PastJoin{keys.count() + values.count(), {keys, values}}, attend = std::move(attention.run)](
                        const Addresses& at, Queue& queue) {
        launch(join, at, queue);
        Addresses joined = at;
        joined.inputs[attention_input::kKeys] = at.further_outputs[0];
        joined.inputs[attention_input::kValues] = at.further_outputs[1];
        attend(joined, queue);
    };
    return attention;
}

}  // namespace sardonyx::cuda
