#pragma once

#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/numbers.cuh"
#include "kernels/cuda/device/team.cuh"
#include "kernels/cuda/device/walk.cuh"

// Kernels that combine elements along axes, in float or in int64.

namespace sardonyx::cuda {

/// Skips the tests for the integer types where it can.
template <typename Number>
SARDONYX_DEVICE Number load_term(ElementType type, const void* data, int64_t offset) {
    if constexpr (std::is_floating_point_v<Number>) {
        return load_float(type, data, offset);
    } else {
        return load_number<Number>(type, data, offset);
    }
}

/// The terms of each output are cut into parts, and a task combines one. The output is [parts, outputs].
template <typename Number>
struct Fold {
    int64_t tasks;
    TeamShape team;
    ElementType input_type;
    ElementType output_type;
    BinaryKind kind;
    Number identity;
    Number divisor;
    int64_t outputs;
    int64_t terms;
    int64_t terms_per_part;
    Walk<1> kept;
    Walk<1> reduced;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        int64_t part = task;
        const int64_t start = kept.offsets(take_coordinate(part, outputs))[0];
        const int64_t end = least((part + 1) * terms_per_part, terms);
        const auto combined = [this](Number left, Number right) { return combine(kind, left, right); };
        Number total = identity;
        for (int64_t term = part * terms_per_part + threads.rank(); term < end; term += threads.size()) {
            total = combined(total, load_term<Number>(input_type, at.inputs[0], start + reduced.offsets(term)[0]));
        }
        total = threads.reduce(total, combined);
        if (threads.rank() == 0) {
            store_number<Number>(output_type, at.output, task, total / divisor);
        }
    }
};

/// One axis of a tensor, and where each line along it starts.
struct Lines {
    ElementType type;
    int64_t length;
    int64_t step;
    Walk<1> starts;
};

/// The position of the largest or smallest element of each line. NaN counts as both.
template <typename Number>
struct ExtremeSearch {
    int64_t tasks;
    TeamShape team;
    Lines lines;
    BinaryKind kind;
    bool prefers_last;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t line, const Team& threads) const {
        const int64_t start = lines.starts.offsets(line)[0];
        const auto element = [&](int64_t index) {
            return load_term<Number>(lines.type, at.inputs[0], start + index * lines.step);
        };
        const auto better = [this](Number left, Number right) { return combine(kind, left, right); };
        Number extreme = element(0);
        for (int64_t index = threads.rank(); index < lines.length; index += threads.size()) {
            extreme = better(extreme, element(index));
        }
        extreme = threads.reduce(extreme, better);

        const auto preferred = [this](int64_t left, int64_t right) {
            return prefers_last ? greatest(left, right) : least(left, right);
        };
        int64_t position = prefers_last ? 0 : lines.length - 1;
        for (int64_t index = threads.rank(); index < lines.length; index += threads.size()) {
            const Number candidate = element(index);
            position = candidate == extreme || is_nan(candidate) ? preferred(position, index) : position;
        }
        position = threads.reduce(position, preferred);
        if (threads.rank() == 0) {
            static_cast<int64_t*>(at.output)[line] = position;
        }
    }
};

/// Running sums or products, with a thread for each line. The output lies like the input.
template <typename Number>
struct RunningFold {
    int64_t tasks;
    Lines lines;
    BinaryKind kind;
    bool exclusive;
    bool reverse;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t line) const {
        const int64_t start = lines.starts.offsets(line)[0];
        Number total = kind == BinaryKind::kMultiply ? 1 : 0;
        for (int64_t index = 0; index < lines.length; ++index) {
            const int64_t offset = start + (reverse ? lines.length - 1 - index : index) * lines.step;
            const Number next = combine(kind, total, load_term<Number>(lines.type, at.inputs[0], offset));
            store_number(lines.type, at.output, offset, exclusive ? total : next);
            total = next;
        }
    }
};

}  // namespace sardonyx::cuda
