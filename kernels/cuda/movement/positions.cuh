#pragma once

#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/words.cuh"

// Maps for `movement/indexing.h` whose indices are positions along one axis of a row-major tensor.

namespace sardonyx::cuda {

struct WindowWrite {
    RowWords words;
    Extent steps;
    Extent windows_per_entry;
    int64_t capacity;
    ElementType start_type;
    bool wraps_around;

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        const std::byte* const from = input_bytes(at, 1, index * words.size());
        const int64_t within = words.take_offset(index);
        const int64_t step = steps.take_coordinate(index);
        const int64_t window = index;
        windows_per_entry.take_coordinate(index);
        int64_t start = at.inputs[2] != nullptr ? load_index(start_type, at.inputs[2], index) : 0;
        if (start < 0 || start > capacity - steps.size()) {
            if (!wraps_around) {
                report(at, Fault::kWindowStart, start);
                return {};
            }
            start %= capacity;
            start += start < 0 ? capacity : 0;
        }
        const int64_t position = start + step < capacity ? start + step : start + step - capacity;
        return {from, output_bytes(at, (window * capacity + position) * words.row_size() + within)};
    }
};

struct OneHot {
    RowWords words;  ///< Single elements.
    Extent inner;
    Extent depth;
    ElementType index_type;

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        std::byte* const to = output_bytes(at, index * words.size());
        const int64_t column = inner.take_coordinate(index);
        const int64_t position = depth.take_coordinate(index);
        const int64_t hot = load_index(index_type, at.inputs[0], index * inner.size() + column);
        return {input_bytes(at, 2, hot == position || hot == position - depth.size() ? words.size() : 0), to};
    }
};

struct SequenceReversal {
    RowWords words;
    Extent second_axis;
    int64_t steps;
    ElementType length_type;
    bool time_first;

    SARDONYX_DEVICE Move operator()(const Addresses& at, int64_t index) const {
        const int64_t offset = index * words.size();
        words.take_offset(index);
        const int64_t second = second_axis.take_coordinate(index);
        const int64_t step = time_first ? index : second;
        const int64_t length = load_index(length_type, at.inputs[1], time_first ? second : index);
        if (length < 0 || length > steps) {
            report(at, Fault::kSequenceLength, length);
            return {};
        }
        const int64_t stride = words.row_size() * (time_first ? second_axis.size() : 1);
        const int64_t distance = step < length ? length - 1 - 2 * step : 0;
        return {input_bytes(at, 0, offset + distance * stride), output_bytes(at, offset)};
    }
};

}  // namespace sardonyx::cuda
