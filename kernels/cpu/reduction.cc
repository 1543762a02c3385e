#include "kernels/cpu/reduction.h"

#include <algorithm>
#include <cstring>
#include <limits>

#include "core/element_traits.h"
#include "core/rounding.h"
#include "core/type_dispatch.h"
#include "kernels/cpu/strided.h"

namespace sardonyx::cpu {
namespace {

/// Below this many elements, a run is too short to be worth a call of its own.
constexpr int64_t kShortRun = 16;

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
      combine_(binary_rows(combination_of(kind), kept_.type)),
      divide_(binary_rows(BinaryKind::kDivide, kept_.type)),
      kept_reader_(kept_, combine_.output_type),
      reduced_reader_(reduced_, combine_.output_type),
      stored_size_(static_cast<int64_t>(element_size(kept_.type))),
      working_size_(static_cast<int64_t>(element_size(combine_.output_type))),
      goes_across_(reduced_.element_count() < kShortRun ||
                   (kept_.shape.back() >= kShortRun &&
                    std::abs(kept_reader_.inner_stride()) < std::abs(reduced_reader_.inner_stride()))) {}

void Reduction::run(const void* input, void* output, ThreadPool& pool) const {
    const int64_t outputs = kept_.element_count();
    const int64_t length = reduced_.element_count();
    if (length == 0) {
        visit_type(kept_.type, [&]<typename T>(std::type_identity<T>) {
            std::fill_n(static_cast<T*>(output), outputs, result_of_nothing<T>(kind_));
        });
        return;
    }
    const int64_t share =
        goes_across_ ? round_up(ceil_divide(outputs, pool.thread_count()), kShortRun) : kBlockLength / length;
    const int64_t group = std::clamp<int64_t>(share, 1, kBlockLength);
    pool.parallel_for(ceil_divide(outputs, group), group * length / 2, [&](WorkRange groups) {
        Block totals;
        for (int64_t first = groups.begin * group; first < std::min(groups.end * group, outputs); first += group) {
            const int64_t count = std::min(group, outputs - first);
            if (goes_across_) {
                combine_across(static_cast<const std::byte*>(input), first, count, totals);
            } else {
                combine_along(static_cast<const std::byte*>(input), first, count, totals);
            }
            finish(totals, count, static_cast<std::byte*>(output) + first * stored_size_);
        }
    });
}

void Reduction::combine_across(const std::byte* input, int64_t first, int64_t count, Block& totals) const {
    Block gathered;
    Cursor position(reduced_, 0);
    std::memcpy(totals.data(), kept_reader_.read(input, first, count, gathered), count * working_size_);
    for (int64_t remaining = reduced_.element_count() - 1; remaining > 0; --remaining) {
        position.advance();
        const void* run = kept_reader_.read(input + position.offset() * stored_size_, first, count, gathered);
        apply(combine_, totals.data(), run, totals.data(), count);
    }
}

void Reduction::combine_along(const std::byte* input, int64_t first, int64_t count, Block& totals) const {
    const int64_t length = reduced_.element_count();
    Block gathered;
    Block partial;
    Cursor position(kept_, first);
    for (int64_t output = 0; output < count; ++output, position.advance()) {
        const std::byte* elements = input + position.offset() * stored_size_;
        int64_t width = std::min(length, kBlockLength);
        std::memcpy(partial.data(), reduced_reader_.read(elements, 0, width, gathered), width * working_size_);
        for (int64_t start = width; start < length; start += kBlockLength) {
            const int64_t taken = std::min(kBlockLength, length - start);
            apply(combine_, partial.data(), reduced_reader_.read(elements, start, taken, gathered), partial.data(),
                  taken);
        }
        while (width > 1) {
            const int64_t folded = width / 2;
            width -= folded;
            apply(combine_, partial.data(), &partial.bytes[width * working_size_], partial.data(), folded);
        }
        std::memcpy(&totals.bytes[output * working_size_], partial.data(), working_size_);
    }
}

void Reduction::finish(Block& totals, int64_t count, std::byte* output) const {
    if (kind_ == ReductionKind::kMean) {
        const int64_t length = reduced_.element_count();
        Block lengths;
        converter(ElementType::kInt64, combine_.output_type)(&length, 0, lengths.data(), count);
        apply(divide_, totals.data(), lengths.data(), totals.data(), count);
    }
    converter(combine_.output_type, kept_.type)(totals.data(), 1, output, count);
}

}  // namespace sardonyx::cpu
