#pragma once

#include "kernels/common/cache_shape.h"
#include "kernels/common/rope_shape.h"
#include "kernels/cuda/device/bytes.cuh"
#include "kernels/cuda/device/numbers.cuh"

// The parts of attention that depend on where a token stands. `graph/ops/nn/decoding.cc` defines the operators, whose
// inputs these kernels take in the same order. All positions and lengths are int64.

namespace sardonyx::cuda {

SARDONYX_DEVICE int64_t position_at(const void* list, int64_t index) {
    return static_cast<const int64_t*>(list)[index];
}

/// UpdateCache, with one task for each chunk of a token of the present.
struct CacheUpdate {
    int64_t tasks;
    CacheShape shape;
    int64_t chunks_per_row;
    int64_t length_step;  ///< Zero if all entries have one length.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const auto element_size = static_cast<int>(shape.element_size);
        const int chunk_length = kChunkBytes / element_size;
        int64_t entry = task;
        const int64_t first = take_coordinate(entry, chunks_per_row) * chunk_length;
        const int64_t token = take_coordinate(entry, shape.capacity);
        const int64_t head = take_coordinate(entry, shape.heads);

        const int64_t length = position_at(at.inputs[2], entry * length_step);
        const int64_t kept = shape.kept_tokens(length);
        if (length <= 0 || length > position_at(at.inputs[3], 0) || kept > shape.past_capacity) {
            report(at, Fault::kCacheLength, length);
            return;
        }
        const void* source = nullptr;
        int64_t row = 0;
        if (token < kept) {
            source = at.inputs[0];
            row = CacheShape::offset(shape.past, entry, head, token);
        } else if (token < kept + shape.fresh_tokens) {
            source = at.inputs[1];
            row = CacheShape::offset(shape.fresh, entry, head, token - kept);
        }
        copy_run(element_size, source, row + first, at.output,
                 CacheShape::offset(shape.present, entry, head, token) + first,
                 static_cast<int>(least(chunk_length, shape.size - first)));
    }
};

/// RotatePairs, with one task for each pair of a head, and for each element behind the pairs.
struct PairRotation {
    int64_t tasks;
    ElementType type;
    RopeShape shape;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const int64_t pairs = shape.pairs;
        int64_t entry = task;
        const int64_t pair = take_coordinate(entry, shape.size - pairs);
        const int64_t head = take_coordinate(entry, shape.heads);
        const int64_t token = take_coordinate(entry, shape.tokens);
        const int64_t input = RopeShape::offset(shape.input, entry, token, head);
        const int64_t output = RopeShape::offset(shape.output, entry, token, head);
        if (pair >= pairs) {
            copy_run(float_size(type), at.inputs[0], input + pairs + pair, at.output, output + pairs + pair);
            return;
        }

        int64_t row = shape.position_index(entry, token);
        if (at.inputs[3] != nullptr) {
            const int64_t position = position_at(at.inputs[3], row);
            row = shape.table_row(position, token);
            if (row < 0) {
                report(at, Fault::kRotaryPosition, position);
                return;
            }
        }
        const float cosine = load_float(type, at.inputs[1], row * pairs + pair);
        const float sine = load_float(type, at.inputs[2], row * pairs + pair);
        const int64_t first = shape.interleaved ? 2 * pair : pair;
        const int64_t second = first + (shape.interleaved ? 1 : pairs);
        const float x = load_float(type, at.inputs[0], input + first);
        const float y = load_float(type, at.inputs[0], input + second);
        store_float(type, at.output, output + first, x * cosine - y * sine);
        store_float(type, at.output, output + second, x * sine + y * cosine);
    }
};

}  // namespace sardonyx::cuda
