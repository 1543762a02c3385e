#include "kernels/cuda/reduce/reductions.h"

#include <algorithm>
#include <utility>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/reduce/folds.cuh"

namespace sardonyx::cuda {
namespace {

/// Enough threads to fill a large device.
constexpr int64_t kWantedThreads = 1 << 17;
constexpr int64_t kLeastTermsPerThread = 32;

template <typename Number>
Number identity_of(BinaryKind kind, ElementType type) {
    if (kind == BinaryKind::kAdd || kind == BinaryKind::kMultiply) {
        return kind == BinaryKind::kAdd ? 0 : 1;
    }
    if constexpr (std::is_floating_point_v<Number>) {
        return kind == BinaryKind::kMin ? kInfinity : -kInfinity;
    } else {
        const bool is_signed = type == ElementType::kInt8 || type == ElementType::kInt16 ||
                               type == ElementType::kInt32 || type == ElementType::kInt64;
        const auto largest = static_cast<int64_t>(~std::uint64_t{0} >> (64 - bit_width(type) + (is_signed ? 1 : 0)));
        return kind == BinaryKind::kMin ? largest : (is_signed ? -largest - 1 : 0);
    }
}

/// A fold in one part.
template <typename Number>
Fold<Number> whole_fold(const Reducer& reducer, const Geometry& kept, const Geometry& reduced) {
    const int64_t terms = reduced.element_count();
    // The mean of no floats is NaN, and that of no integers zero.
    const int64_t divisor = reducer.averages ? greatest(terms, std::is_integral_v<Number> ? 1 : 0) : 1;
    return {.tasks = kept.element_count(),
            .team = team_for(terms),
            .input_type = kept.type,
            .output_type = kept.type,
            .kind = reducer.kind,
            .identity = identity_of<Number>(reducer.kind, kept.type),
            .divisor = static_cast<Number>(divisor),
            .outputs = kept.element_count(),
            .terms = terms,
            .terms_per_part = terms,
            .kept = Walk<1>({kept}),
            .reduced = Walk<1>::in_memory_order({reduced})};
}

template <typename Number>
Job fold(const Reducer& reducer, const Geometry& kept, const Geometry& reduced) {
    Fold<Number> first = whole_fold<Number>(reducer, kept, reduced);
    if (first.outputs >= kWarpSize && first.kept.step(0) == 1) {
        // Neighbouring threads read neighbouring elements if each has an output of its own.
        first.team = {};
    }
    const int64_t parts = least(first.terms / (first.team.size * kLeastTermsPerThread),
                                ceil_divide(kWantedThreads, first.outputs * first.team.size));
    if (parts <= 1) {
        return job_of(first);
    }

    constexpr ElementType kTotalType = kElementTypeOf<Number>;
    Fold<Number> second =
        whole_fold<Number>(reducer, {kTotalType, {first.outputs}, {1}}, {kTotalType, {parts}, {first.outputs}});
    second.output_type = std::exchange(first.output_type, kTotalType);
    second.divisor = std::exchange(first.divisor, 1);
    first.tasks *= parts;
    first.terms_per_part = ceil_divide(first.terms, parts);
    const auto run = [first, second](const Addresses& at, Queue& queue) {
        launch(first, at.with(at.inputs, at.scratch), queue);
        launch(second, at.with({at.scratch}, at.output), queue);
    };
    return {run, storage_size(kTotalType, first.tasks)};
}

Lines lines_along(const Geometry& tensor, size_t axis) {
    return {tensor.type, tensor.shape[axis], tensor.strides[axis], Walk<1>({tensor.without_axis(axis)})};
}

}  // namespace

Job reduce(const Reducer& reducer, const Geometry& input, std::bitset<kMaxRank> axes) {
    Geometry kept{input.type};
    Geometry reduced{input.type};
    for (size_t axis = 0; axis < input.rank(); ++axis) {
        Geometry& side = axes[axis] ? reduced : kept;
        side.shape.push_back(input.shape[axis]);
        side.strides.push_back(input.strides[axis]);
    }
    return is_float(input.type) ? fold<float>(reducer, kept, reduced) : fold<int64_t>(reducer, kept, reduced);
}

Job find_extremes(const Geometry& input, size_t axis, bool largest, bool prefer_last) {
    const Lines lines = lines_along(input, axis);
    const int64_t count = lines.starts.piece_count();
    const TeamShape team = count >= kWarpSize && lines.starts.step(0) == 1 ? TeamShape() : team_for(lines.length);
    const BinaryKind kind = largest ? BinaryKind::kMax : BinaryKind::kMin;
    return is_float(input.type) ? job_of(ExtremeSearch<float>{count, team, lines, kind, prefer_last})
                                : job_of(ExtremeSearch<int64_t>{count, team, lines, kind, prefer_last});
}

Job accumulate(const Geometry& tensor, size_t axis, Accumulation how) {
    const Lines lines = lines_along(tensor, axis);
    const int64_t count = lines.starts.piece_count();
    const BinaryKind kind = how.multiplies ? BinaryKind::kMultiply : BinaryKind::kAdd;
    return is_float(tensor.type) ? job_of(RunningFold<float>{count, lines, kind, how.exclusive, how.reverse})
                                 : job_of(RunningFold<int64_t>{count, lines, kind, how.exclusive, how.reverse});
}

}  // namespace sardonyx::cuda
