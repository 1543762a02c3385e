#include "kernels/cuda/reduce/reductions.h"

#include <bit>
#include <cstdlib>

#include "core/tensor/element_traits.h"
#include "kernels/cuda/device/tasks.cuh"
#include "kernels/cuda/reduce/combinations.cuh"
#include "kernels/cuda/reduce/folds.cuh"

namespace sardonyx::cuda {
namespace {

/// Enough to fill a large device.
constexpr int64_t kWantedThreads = 1 << 17;

/// A second launch costs about as much as so many steps of a thread.
constexpr int64_t kStepsWorthSplitting = 16;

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

/// The axes of the input that stay and those that go, each in the order of memory.
struct SplitAxes {
    Geometry kept;
    Geometry reduced;
    Geometry output;

    SplitAxes(const Geometry& input, std::bitset<kMaxRank> axes) : kept{input.type}, reduced{input.type} {
        for (size_t axis = 0; axis < input.rank(); ++axis) {
            Geometry& side = axes[axis] ? reduced : kept;
            side.shape.push_back(input.shape[axis]);
            side.strides.push_back(input.strides[axis]);
        }
        std::array both{kept, Geometry::dense(input.type, kept.shape)};
        align_axes(both);
        align_axes({&reduced, 1});
        kept = both[0];
        output = both[1];
    }

    [[nodiscard]] bool has_adjacent_outputs() const {
        return kept.shape.back() > 1 &&
               (reduced.shape.back() <= 1 || std::abs(kept.strides.back()) < std::abs(reduced.strides.back()));
    }
};

/// The least power of two that covers `count`, up to a limit.
int threads_for(int64_t count, int limit) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(clamped(count, 1, limit))));
}

/// `sharers` threads take turns at the steps of an output, and `threads` work on all of them.
template <typename Terms, typename Combination>
void cut_into_parts(Fold<Terms, Combination>& fold, int sharers, int64_t threads) {
    const int64_t steps_per_thread = fold.steps / sharers;
    const int64_t most = steps_per_thread > kStepsWorthSplitting ? steps_per_thread / (2 * kLoadsInFlight) : 1;
    fold.parts = least(most, ceil_divide(kWantedThreads, threads));
    fold.steps_per_part = ceil_divide(fold.steps, fold.parts);
}

template <typename Terms, typename Combination>
Job fold_rows(Fold<Terms, Combination>& fold, const SplitAxes& axes) {
    fold.pieces = Pieces(axes.reduced.shape, Terms::kLanes);
    fold.steps = fold.pieces.count();
    fold.output = Locator(axes.output);
    fold.kept = Locator(axes.kept);
    fold.reduced = Locator(axes.reduced, Terms::kLanes);
    const int64_t outputs = axes.kept.element_count();
    const int team = threads_for(ceil_divide(fold.steps, kLoadsInFlight),
                                 outputs * kWarpSize >= kWantedThreads ? kWarpSize : kFoldBlockSize);
    cut_into_parts(fold, team, outputs * team);
    return job_of(RowFold<Terms, Combination>{outputs * fold.parts, {team}, fold});
}

template <typename Terms, typename Combination>
Job fold_columns(Fold<Terms, Combination>& fold, const SplitAxes& axes) {
    constexpr int kPiecesInCacheLine = 8;
    fold.pieces = Pieces(axes.kept.shape, Terms::kLanes);
    fold.steps = axes.reduced.element_count();
    fold.output = Locator(axes.output, Terms::kLanes);
    fold.kept = Locator(axes.kept, Terms::kLanes);
    fold.reduced = Locator(axes.reduced);
    // Tall blocks make many of them, and need no second launch. With plenty of outputs, wide ones merge less.
    const int64_t pieces = fold.pieces.count();
    const int least_width = threads_for(ceil_divide(axes.kept.shape.back(), Terms::kLanes), kPiecesInCacheLine);
    const int height = threads_for(least(ceil_divide(fold.steps, kLoadsInFlight), ceil_divide(kWantedThreads, pieces)),
                                   kFoldBlockSize / least_width);
    const int width = kFoldBlockSize / height;
    const unsigned tiles = blocks_for(pieces, width);
    cut_into_parts(fold, height, int64_t{tiles} * kFoldBlockSize);
    return job_of(ColumnFold<Terms, Combination>{fold},
                  {dim3(tiles, static_cast<unsigned>(fold.parts)), dim3(width, height),
                   sizeof(typename Combination::Total) * Terms::kLanes * kFoldBlockSize});
}

template <typename Terms, typename Combination>
Job plan_fold(const Combination& combination, const SplitAxes& axes) {
    Fold<Terms, Combination> fold{{axes.kept.type}, combination};
    Job job = axes.has_adjacent_outputs() ? fold_columns(fold, axes) : fold_rows(fold, axes);
    if (fold.parts == 1) {
        return job;
    }
    const MergeParts<Combination> merge{axes.kept.element_count(), team_for(fold.parts), combination, fold.parts};
    const auto run = [first = std::move(job.run), merge](const Addresses& at, Queue& queue) {
        first(at, queue);
        launch(merge, at, queue);
    };
    return {run, static_cast<size_t>(merge.tasks * fold.parts) * sizeof(typename Combination::Total)};
}

/// `make` gives the combination for float or for int64, as its argument has that type.
template <typename Maker>
Job plan_for_type(const SplitAxes& axes, const Maker& make) {
    if (!is_float(axes.kept.type)) {
        return plan_fold<IntegerTerms>(make(int64_t{}), axes);
    }
    return with_float_type(axes.kept.type, [&]<typename T>() { return plan_fold<FloatTerms<T>>(make(float{}), axes); });
}

}  // namespace

Job reduce(const Reducer& reducer, const Geometry& input, std::bitset<kMaxRank> axes) {
    const SplitAxes split(input, axes);
    return plan_for_type(split, [&]<typename Number>(Number) {
        // The mean of no floats is NaN, and that of no integers zero.
        const int64_t terms = greatest(split.reduced.element_count(), std::is_integral_v<Number> ? 1 : 0);
        return Arithmetic<Number>{reducer.kind, input.type, identity_of<Number>(reducer.kind, input.type),
                                  static_cast<Number>(reducer.averages ? terms : 1)};
    });
}

Job find_extremes(const Geometry& input, size_t axis, bool largest, bool prefer_last) {
    return plan_for_type(SplitAxes(input, std::bitset<kMaxRank>().set(axis)),
                         [&]<typename Number>(Number) { return Search<Number>{largest, prefer_last}; });
}

}  // namespace sardonyx::cuda
