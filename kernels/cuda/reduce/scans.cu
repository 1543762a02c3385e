// Running sums and products. A team goes along a line, a piece for each thread at a time. A few long lines are cut into
// parts, whose totals a first launch finds.

#include <bit>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/functions.cuh"
#include "kernels/cuda/device/pieces.cuh"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/reduce/reductions.h"

namespace sardonyx::cuda {
namespace {

constexpr int64_t kWantedThreads = 1 << 16;
constexpr int64_t kMostParts = 256;
constexpr int64_t kLeastRoundsPerPart = 4;
constexpr int64_t kLargestTeam = 256;

template <typename Number>
struct Scan {
    static constexpr int kLanes = 32 / sizeof(Number);

    int64_t tasks;
    TeamShape team;
    ElementType type;
    Accumulation how;
    bool finds_only_totals;
    int64_t lines;
    int64_t length;
    int64_t step;
    int64_t parts;
    int64_t part_length;  ///< The same for all, because teams that share a warp must stay in step.
    Locator starts;

    SARDONYX_DEVICE void operator()(const Addresses& at, int64_t task, const Team& threads) const {
        int64_t part = task;
        const int64_t line = take_coordinate(part, lines);
        const Number identity = how.multiplies ? 1 : 0;
        const auto combined = [this](Number left, Number right) {
            return how.multiplies ? combine(BinaryKind::kMultiply, left, right)
                                  : combine(BinaryKind::kAdd, left, right);
        };
        auto* const totals = reinterpret_cast<Number*>(at.scratch);
        Number carry = identity;
        if (parts > 1 && !finds_only_totals) {
            for (int64_t earlier = threads.rank(); earlier < part; earlier += threads.size()) {
                carry = combined(carry, totals[earlier * lines + line]);
            }
            carry = threads.reduce(carry, combined);
        }

        const int64_t start = starts.offset(line) + (how.reverse ? (length - 1) * step : 0);
        const int64_t onward = how.reverse ? -step : step;
#pragma unroll 1
        for (int64_t done = 0; done < part_length; done += threads.size() * kLanes) {
            const int64_t first = part * part_length + done + threads.rank() * kLanes;
            const auto count = static_cast<int>(clamped(length - first, 0, kLanes));
            Number values[kLanes];
            load_numbers(type, at.inputs[0], start + first * onward, onward, count, values);
            Number total = identity;
#pragma unroll
            for (int lane = 0; lane < kLanes; ++lane) {
                values[lane] = lane < count ? values[lane] : identity;
                total = combined(total, values[lane]);
            }
            Number running = combined(carry, threads.scan(total, identity, combined));
#pragma unroll
            for (Number& value : values) {
                const Number next = combined(running, value);
                value = how.exclusive ? running : next;
                running = next;
            }
            carry = threads.size() == 1 ? running : combined(carry, total);
            if (!finds_only_totals) {
                store_numbers(type, at.output, start + first * onward, onward, count, values);
            }
        }
        if (finds_only_totals && threads.rank() == 0) {
            totals[task] = carry;
        }
    }
};

template <typename Number>
Job plan_scan(const Geometry& tensor, size_t axis, Accumulation how) {
    constexpr int kLanes = Scan<Number>::kLanes;
    const int64_t length = tensor.shape[axis];
    const int64_t lines = tensor.element_count() / length;
    // In another order, a product of floats could overflow in one part and vanish in another.
    const bool is_serial = how.multiplies && std::is_floating_point_v<Number>;
    // With one thread for each, lines that lie side by side are read together.
    const bool has_team = !is_serial && tensor.strides[axis] < kWarpSize;
    const auto team = static_cast<int>(
        has_team ? std::bit_ceil(static_cast<unsigned>(least(ceil_divide(length, kLanes), kLargestTeam))) : 1);
    const int64_t rounds = ceil_divide(length, team * kLanes);
    const int64_t wanted = least(rounds / kLeastRoundsPerPart, kWantedThreads / (lines * team));
    const int64_t part_length = ceil_divide(rounds, is_serial ? 1 : clamped(wanted, 1, kMostParts)) * team * kLanes;
    const int64_t parts = ceil_divide(length, part_length);
    const Scan<Number> scan{.tasks = lines * parts,
                            .team = {team},
                            .type = tensor.type,
                            .how = how,
                            .finds_only_totals = false,
                            .lines = lines,
                            .length = length,
                            .step = tensor.strides[axis],
                            .parts = parts,
                            .part_length = part_length,
                            .starts = Locator(tensor.without_axis(axis))};
    if (parts == 1) {
        return job_of(scan);
    }
    const auto run = [scan](const Addresses& at, Queue& queue) {
        Scan<Number> first = scan;
        first.finds_only_totals = true;
        launch(first, at, queue);
        launch(scan, at, queue);
    };
    return {run, static_cast<size_t>(scan.tasks) * sizeof(Number)};
}

}  // namespace

Job accumulate(const Geometry& tensor, size_t axis, Accumulation how) {
    return is_float(tensor.type) ? plan_scan<float>(tensor, axis, how) : plan_scan<int64_t>(tensor, axis, how);
}

}  // namespace sardonyx::cuda
