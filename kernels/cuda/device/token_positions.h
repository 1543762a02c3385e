#pragma once

#include "kernels/common/key_window.h"
#include "kernels/cuda/device/bytes.h"
#include "kernels/cuda/device/numbers.h"

// The parts of attention that depend on where a token stands. `graph/ops/nn/decoding.cc` defines the operators, whose
// inputs these kernels take in the same order. All positions and lengths are int64.

namespace sardonyx::cuda {

SARDONYX_DEVICE int64_t position_at(const void* list, int64_t index) {
    return static_cast<const int64_t*>(list)[index];
}

/// One task for each element of a float32 [entries, queries, keys].
struct PositionMask {
    int64_t tasks;
    int64_t entries;
    int64_t queries;
    int64_t keys;
    KeyWindow window;
    float padding_bias;
    int64_t first_position_count;
    int64_t bound_count;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t entry = task;
        const int64_t key = take_coordinate(entry, keys);
        const int64_t query = take_coordinate(entry, queries);
        const bool is_padding = (bound_count > 0 && key >= position_at(at.inputs[2], entry)) ||
                                (bound_count == 2 * entries && key < position_at(at.inputs[2], entries + entry));
        const float bias = is_padding ? padding_bias : 0;
        const int64_t first =
            first_position_count > 0 ? position_at(at.inputs[1], first_position_count == 1 ? 0 : entry) : 0;
        const KeyWindow::Range seen = window.seen_by(query, queries, first);
        static_cast<float*>(at.output)[task] = key >= seen.begin && key < seen.end ? bias : -kInfinity;
    }
};

/// One task for each chunk of a row-major [batch, heads, capacity, size]. The past is row-major too.
struct CacheAppend {
    int64_t tasks;
    int element_size;
    int64_t heads;
    int64_t capacity;
    int64_t size;
    int64_t chunks_per_row;
    int64_t past_capacity;
    int64_t fresh_tokens;
    std::array<int64_t, 3> fresh_strides;  ///< Its rows are contiguous.
    int64_t longest;
    int64_t length_step;  ///< Zero if all entries have one length.

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        const int chunk_length = kChunkBytes / element_size;
        int64_t rest = task;
        const int64_t first = take_coordinate(rest, chunks_per_row) * chunk_length;
        const int64_t destination = rest * size + first;
        const int64_t token = take_coordinate(rest, capacity);
        const int64_t head = take_coordinate(rest, heads);
        const int64_t entry = rest;

        const int64_t length = position_at(at.inputs[2], entry * length_step);
        if (length <= 0 || length > longest || length - fresh_tokens > past_capacity) {
            report(at, Fault::kCacheLength, length);
            return;
        }
        const int64_t kept = greatest(length - fresh_tokens, 0);
        const void* source = nullptr;
        int64_t row = 0;
        if (token < kept) {
            source = at.inputs[0];
            row = ((entry * heads + head) * past_capacity + token) * size;
        } else if (token < kept + fresh_tokens) {
            source = at.inputs[1];
            row = entry * fresh_strides[0] + head * fresh_strides[1] + (token - kept) * fresh_strides[2];
        }
        copy_run(element_size, source, row + first, at.output, destination,
                 static_cast<int>(least(chunk_length, size - first)));
    }
};

/// One task for each pair of a head, and for each element behind the pairs. Heads are contiguous, and tables row-major.
struct PairRotation {
    int64_t tasks;
    ElementType type;
    int64_t tokens;
    int64_t heads;
    int64_t size;
    int64_t pairs;
    bool interleaved;
    std::array<int64_t, 3> input_strides;  ///< Of [batch, tokens, heads].
    std::array<int64_t, 3> output_strides;
    int64_t table_rows;

    /// Where a token finds its position, or without positions its row of the tables.
    int64_t entry_stride;
    int64_t token_stride;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task) const {
        int64_t entry = task;
        const int64_t pair = take_coordinate(entry, size - pairs);
        const int64_t head = take_coordinate(entry, heads);
        const int64_t token = take_coordinate(entry, tokens);
        const int64_t input = entry * input_strides[0] + token * input_strides[1] + head * input_strides[2];
        const int64_t output = entry * output_strides[0] + token * output_strides[1] + head * output_strides[2];
        if (pair >= pairs) {
            copy_run(float_size(type), at.inputs[0], input + pairs + pair, at.output, output + pairs + pair);
            return;
        }

        int64_t row = entry * entry_stride + token * token_stride;
        if (at.inputs[3] != nullptr) {
            const int64_t position = position_at(at.inputs[3], row);
            const int64_t advance = token_stride == 0 ? token : 0;
            if (position < 0 || position >= table_rows - advance) {
                report(at, Fault::kRotaryPosition, position);
                return;
            }
            row = position + advance;
        }
        const float cosine = load_float(type, at.inputs[1], row * pairs + pair);
        const float sine = load_float(type, at.inputs[2], row * pairs + pair);
        const int64_t first = interleaved ? 2 * pair : pair;
        const int64_t second = first + (interleaved ? 1 : pairs);
        const float x = load_float(type, at.inputs[0], input + first);
        const float y = load_float(type, at.inputs[0], input + second);
        store_float(type, at.output, output + first, x * cosine - y * sine);
        store_float(type, at.output, output + second, x * sine + y * cosine);
    }
};

}  // namespace sardonyx::cuda
