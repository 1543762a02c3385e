#include "kernels/cpu/reduce/reduction.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>

#include "core/rounding.h"
#include "core/tensor/element_traits.h"
#include "core/tensor/type_dispatch.h"
#include "core/threading/checkpoint.h"
#include "kernels/common/strided.h"
#include "kernels/cpu/movement/copy.h"
#include "kernels/cpu/reduce/fold_kernels.h"

namespace sardonyx::cpu {
namespace {

constexpr int64_t kCyclesPerRun = 20;

/// Below this many elements, a run is too short to be worth a call of its own.
constexpr int64_t kShortRun = 16;

/// Longer rows keep a whole block of partial totals, which rounds less.
constexpr int64_t kLongestFold = 16 * kBlockLength;

/// The totals of all pieces lie on the stack.
constexpr int64_t kMostPieceTotals = 8 * kBlockLength;

int64_t count_pieces(int64_t outputs, int64_t length, bool goes_across) {
    constexpr int64_t kMostPieces = 32;
    constexpr int64_t kSmallestPiece = 16 * kBlockLength;
    if (outputs == 0 || outputs > (goes_across ? kBlockLength : kShortRun)) {
        return 1;
    }
    const int64_t most = std::min({kMostPieces, kMostPieceTotals / outputs, length / kShortRun});
    return std::max<int64_t>(std::min(most, outputs * length / kSmallestPiece), 1);
}

BinaryKind combination_of(ReductionKind kind) {
    switch (kind) {
        case ReductionKind::kProduct:
            return BinaryKind::kMultiply;
        case ReductionKind::kMin:
            return BinaryKind::kMin;
        case ReductionKind::kMax:
            return BinaryKind::kMax;
        default:
            return BinaryKind::kAdd;
    }
}

template <typename T>
T result_of_nothing(ReductionKind kind) {
    using Limits = std::numeric_limits<T>;
    switch (kind) {
        case ReductionKind::kMean:
            return Limits::quiet_NaN();
        case ReductionKind::kProduct:
            return T(1);
        case ReductionKind::kMin:
            return Limits::has_infinity ? Limits::infinity() : Limits::max();
        case ReductionKind::kMax:
            return Limits::has_infinity ? T(-Limits::infinity()) : Limits::lowest();
        default:
            return T(0);
    }
}

void apply(const RowFunction& function, const void* left, const void* right, void* output, int64_t count) {
    const std::array inputs{left, right};
    function.apply(inputs.data(), output, count);
}

}  // namespace

Reduction::Axes Reduction::separate(const Geometry& input, std::bitset<kMaxRank> axes) {
    Axes parts{{.type = input.type}, {.type = input.type}};
    for (size_t axis = 0; axis < input.rank(); ++axis) {
        Geometry& part = axes[axis] ? parts.reduced : parts.kept;
        part.shape.push_back(input.shape[axis]);
        part.strides.push_back(input.strides[axis]);
    }
    return {coalesced(parts.kept), coalesced(parts.reduced)};
}

Reduction::Reduction(ReductionKind kind, const Geometry& input, std::bitset<kMaxRank> axes)
    : Reduction(kind, separate(input, axes)) {}

Reduction::Reduction(ReductionKind kind, const Axes& axes)
    : kind_(kind),
      kept_(axes.kept),
      reduced_(axes.reduced),
      // The sum for a mean must not wrap around.
      combine_(
          binary_rows(combination_of(kind), kind == ReductionKind::kMean ? arithmetic_type(kept_.type) : kept_.type)),
      divide_(binary_rows(BinaryKind::kDivide, combine_.output_type)),
      fold_(row_fold(combination_of(kind), combine_.output_type)),
      kept_reader_(kept_, combine_.output_type),
      reduced_reader_(reduced_, combine_.output_type),
      stored_size_(static_cast<int64_t>(element_size(kept_.type))),
      working_size_(static_cast<int64_t>(element_size(combine_.output_type))),
      goes_across_(reduced_.element_count() < kShortRun ||
                   (kept_.shape.back() >= kShortRun &&
                    std::abs(kept_reader_.inner_stride()) < std::abs(reduced_reader_.inner_stride()))),
      pieces_(count_pieces(kept_.element_count(), reduced_.element_count(), goes_across_)) {
    if (reduced_.rank() == 1 && (goes_across_ || reduced_.strides[0] != 1)) {
        Geometry lines = kept_;
        lines.shape.push_back(reduced_.shape[0]);
        lines.strides.push_back(reduced_.strides[0]);
        if (const LineBundles bundles(lines, kept_.rank()); bundles.are_worthwhile() && !bundles.are_adjacent()) {
            bundles_ = bundles;
        }
    }
}

void Reduction::run(const void* input, void* output, ThreadPool& pool) const {
    const int64_t outputs = kept_.element_count();
    const int64_t length = reduced_.element_count();
    if (length == 0) {
        visit_type(kept_.type, [&]<typename T>(std::type_identity<T>) {
            std::fill_n(static_cast<T*>(output), outputs, result_of_nothing<T>(kind_));
        });
        return;
    }
    if (bundles_) {
        run_in_tiles(input, static_cast<std::byte*>(output), pool);
        return;
    }
    if (pieces_ > 1) {
        run_in_pieces(static_cast<const std::byte*>(input), static_cast<std::byte*>(output), pool);
        return;
    }
    const int64_t share =
        goes_across_ ? round_up(ceil_divide(outputs, pool.thread_count()), kShortRun) : kLongestFold / length;
    const int64_t group = std::clamp<int64_t>(share, 1, kBlockLength);
    pool.parallel_for(ceil_divide(outputs, group), group * length / 2, [&](WorkRange groups) {
        Block totals;
        for (int64_t first = groups.begin * group; first < std::min(groups.end * group, outputs); first += group) {
            const Span some{first, std::min(first + group, outputs)};
            combine(static_cast<const std::byte*>(input), some, {0, length}, totals.bytes.data());
            finish(totals.bytes.data(), some.size(), static_cast<std::byte*>(output) + first * stored_size_);
        }
    });
}

void Reduction::run_in_tiles(const void* input, std::byte* output, ThreadPool& pool) const {
    bundles_.value().for_each(1, pool, [&](const Bundle& bundle) {
        LineTile tile;
        bundle.gather(input, kept_.type, combine_.output_type, tile);
        std::byte* const totals = tile.bytes.data();
        for (int64_t term = 1; term < bundle.first.length; ++term) {
            apply(combine_, totals, totals + term * bundle.count * working_size_, totals, bundle.count);
        }
        std::byte* const first = output + bundle.first.number * stored_size_;
        Block results;
        finish(totals, bundle.count, bundle.number_step == 1 ? first : results.bytes.data());
        if (bundle.number_step != 1) {
            copy_matrix(stored_size_, 1, bundle.count, results.data(), {0, 1}, first, {0, bundle.number_step});
        }
    });
}

void Reduction::run_in_pieces(const std::byte* input, std::byte* output, ThreadPool& pool) const {
    const int64_t outputs = kept_.element_count();
    const int64_t length = reduced_.element_count();
    const int64_t piece_length = ceil_divide(length, pieces_);
    const int64_t pieces = ceil_divide(length, piece_length);
    const int64_t size = outputs * working_size_;
    alignas(kAlignment) std::array<std::byte, kMostPieceTotals * sizeof(double)> piece_totals;
    pool.parallel_for(pieces, outputs * piece_length / 2, [&](WorkRange range) {
        Block totals;  // Apart from those of other threads, with which it could share a cache line.
        for (int64_t piece = range.begin; piece < range.end; ++piece) {
            const Span terms{piece * piece_length, std::min((piece + 1) * piece_length, length)};
            combine(input, {0, outputs}, terms, totals.bytes.data());
            std::memcpy(&piece_totals[piece * size], totals.data(), size);
        }
    });
    for (int64_t piece = 1; piece < pieces; ++piece) {
        apply(combine_, piece_totals.data(), &piece_totals[piece * size], piece_totals.data(), outputs);
    }
    finish(piece_totals.data(), outputs, output);
}

void Reduction::combine(const std::byte* input, Span outputs, Span terms, std::byte* totals) const {
    const Geometry& inner = goes_across_ ? kept_ : reduced_;
    const bool has_float_runs = inner.type == ElementType::kFloat32 && inner.strides.back() == 1;
    if (goes_across_ && has_float_runs && kept_.shape.back() >= kShortRun) {
        fold_across(reinterpret_cast<const float*>(input), outputs, terms, reinterpret_cast<float*>(totals));
    } else if (goes_across_) {
        combine_across(input, outputs, terms, totals);
    } else if (has_float_runs && reduced_.rank() == 1 && terms.size() <= kLongestFold) {
        fold_along(reinterpret_cast<const float*>(input), outputs, terms, reinterpret_cast<float*>(totals));
    } else {
        combine_along(input, outputs, terms, totals);
    }
}

void Reduction::combine_across(const std::byte* input, Span outputs, Span terms, std::byte* totals) const {
    Block gathered;
    Cursor position(reduced_, terms.first);
    const auto read_run = [&] {
        return kept_reader_.read(input + position.offset() * stored_size_, outputs.first, outputs.size(), gathered);
    };
    std::memcpy(totals, read_run(), outputs.size() * working_size_);
    stoppable_for(terms.size() - 1, outputs.size() + kCyclesPerRun, [&](int64_t /*term*/) {
        position.advance();
        apply(combine_, totals, read_run(), totals, outputs.size());
    });
}

void Reduction::combine_along(const std::byte* input, Span outputs, Span terms, std::byte* totals) const {
    Block gathered;
    Block partial;
    Cursor position(kept_, outputs.first);
    for (int64_t output = 0; output < outputs.size(); ++output, position.advance()) {
        const std::byte* elements = input + position.offset() * stored_size_;
        const int64_t width = std::min(terms.size(), kBlockLength);
        const void* row = reduced_reader_.read(elements, terms.first, width, gathered);
        if (width < terms.size()) {
            row = std::memcpy(partial.data(), row, width * working_size_);
        }
        for (int64_t start = terms.first + width; start < terms.last; start += kBlockLength) {
            const int64_t taken = std::min(kBlockLength, terms.last - start);
            apply(combine_, partial.data(), reduced_reader_.read(elements, start, taken, gathered), partial.data(),
                  taken);
            checkpoint(taken);
        }
        if (combine_.output_type == ElementType::kFloat32) {
            fold_kernels().fold_rows(combination_of(kind_), {static_cast<const float*>(row), width},
                                     reinterpret_cast<float*>(totals) + output);
        } else {
            fold_(row, width, totals + output * working_size_);
        }
    }
}

void Reduction::fold_across(const float* input, Span outputs, Span terms, float* totals) const {
    const auto fold_columns = fold_kernels().fold_columns;
    const int64_t first_term = reduced_.offset_of(terms.first);
    for_each_run(kept_, outputs.first, outputs.size(), [&](int64_t column_offset, int64_t done, int64_t columns) {
        const float* run = input + column_offset;
        std::copy_n(run + first_term, columns, totals + done);
        for_each_run(reduced_, terms.first + 1, terms.size() - 1, [&](int64_t offset, int64_t, int64_t rows) {
            const int64_t stride = reduced_.strides.back();
            // Stretches are whole multiples of any number of rows that are folded at once, so they change no sum.
            for_each_stretch(rows, std::bit_ceil<uint64_t>(columns), [&](int64_t begin, int64_t end) {
                fold_columns(combination_of(kind_), {run + offset + begin * stride, columns, end - begin, stride},
                             totals + done);
            });
            checkpoint(rows * columns + kCyclesPerRun);
        });
    });
}

void Reduction::fold_along(const float* input, Span outputs, Span terms, float* totals) const {
    for_each_run(kept_, outputs.first, outputs.size(), [&](int64_t offset, int64_t done, int64_t count) {
        const FloatRows rows{input + offset + terms.first, terms.size(), count, kept_.strides.back()};
        fold_kernels().fold_rows(combination_of(kind_), rows, totals + done);
    });
}

void Reduction::finish(std::byte* totals, int64_t count, std::byte* output) const {
    if (kind_ == ReductionKind::kMean) {
        const int64_t length = reduced_.element_count();
        Block lengths;
        converter(ElementType::kInt64, combine_.output_type)(&length, 0, lengths.data(), count);
        apply(divide_, totals, lengths.data(), totals, count);
    }
    converter(combine_.output_type, kept_.type)(totals, 1, output, count);
}

}  // namespace sardonyx::cpu
