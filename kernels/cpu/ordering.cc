#include "kernels/cpu/ordering.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/checked_arithmetic.h"
#include "core/element_traits.h"
#include "core/rounding.h"
#include "kernels/cpu/element_reader.h"
#include "kernels/cpu/indexing.h"
#include "kernels/cpu/row_functions.h"
#include "kernels/cpu/simd/fold_kernels.h"

namespace sardonyx::cpu {
namespace {

using std::uint64_t;

constexpr uint64_t kSignBit = uint64_t{1} << 63;
constexpr uint64_t kAllBits = ~uint64_t{0};

/// Up to this many, keeping the best in order as they come beats sorting out batches of them.
constexpr int64_t kMostForInsertion = 64;

/// Up to this length, comparing all pairs without a branch is faster still.
constexpr int64_t kLongestForRanking = 12;

/// Keys compare as the values do.
template <typename T>
uint64_t order_key(T value) {
    if constexpr (std::is_floating_point_v<T>) {
        const auto bits = std::bit_cast<uint64_t>(value + 0.0);  // The sum turns -0 into 0.
        const uint64_t flipped = (0 - (bits >> 63)) | kSignBit;
        return std::isnan(value) ? kAllBits : bits ^ flipped;
    } else {
        return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSignBit : 0);
    }
}

/// Calls `visit` with a pointer to elements of one of the arithmetic types.
template <typename Visitor>
void visit_row(ElementType type, const void* row, const Visitor& visit) {
    switch (type) {
        case ElementType::kFloat32:
            return visit(static_cast<const float*>(row));
        case ElementType::kFloat64:
            return visit(static_cast<const double*>(row));
        case ElementType::kUInt64:
            return visit(static_cast<const uint64_t*>(row));
        default:
            return visit(static_cast<const int64_t*>(row));
    }
}

struct Candidate {
    uint64_t key;
    int64_t position;

    bool operator<(const Candidate& other) const {
        return key != other.key ? key < other.key : position < other.position;
    }
};

/// A row in which the better element has the smaller key.
template <typename T>
struct Contest {
    const T* row;
    int64_t length;
    bool largest;

    [[nodiscard]] Candidate at(int64_t position) const {
        return {order_key(row[position]) ^ (largest ? kAllBits : 0), position};
    }

    /// The first position from `start` on that may beat `worst`, or the length.
    [[nodiscard]] int64_t next_challenger(int64_t start, const Candidate& worst) const {
        if constexpr (std::is_same_v<T, float>) {
            return start + fold_kernels().find_beyond(row + start, length - start, row[worst.position], largest);
        } else {
            while (start < length && at(start).key >= worst.key) {
                ++start;
            }
            return start;
        }
    }
};

template <typename T>
void select_by_ranking(const Contest<T>& contest, int64_t count, Candidate* best) {
    std::array<uint64_t, kLongestForRanking> keys;
    std::array<Candidate, kLongestForRanking> ranked;
    for (int64_t position = 0; position < contest.length; ++position) {
        keys[position] = contest.at(position).key;
    }
    for (int64_t position = 0; position < contest.length; ++position) {
        int64_t rank = 0;
        for (int64_t earlier = 0; earlier < position; ++earlier) {
            rank += int64_t{keys[earlier] <= keys[position]};
        }
        for (int64_t later = position + 1; later < contest.length; ++later) {
            rank += int64_t{keys[later] < keys[position]};
        }
        ranked[rank] = {keys[position], position};
    }
    std::copy_n(ranked.begin(), count, best);
}

/// Moves worse candidates up into `last`, to make room.
void insert_in_order(Candidate candidate, Candidate* first, Candidate* last) {
    for (; last != first && candidate.key < last[-1].key; --last) {
        *last = last[-1];
    }
    *last = candidate;
}

template <typename T>
void select_by_insertion(const Contest<T>& contest, int64_t count, Candidate* best) {
    for (int64_t position = 0; position < count; ++position) {
        insert_in_order(contest.at(position), best, best + position);
    }
    Candidate* worst = best + count - 1;
    for (int64_t position = contest.next_challenger(count, *worst); position < contest.length;
         position = contest.next_challenger(position + 1, *worst)) {
        if (const Candidate challenger = contest.at(position); challenger.key < worst->key) {
            insert_in_order(challenger, best, worst);
        }
    }
}

/// Collects up to twice as many as are wanted, drops the worse half, and goes on with a tighter bound.
template <typename T>
void select_in_batches(const Contest<T>& contest, int64_t count, Candidate* best) {
    int64_t position = 0;
    for (; position < std::min(2 * count, contest.length); ++position) {
        best[position] = contest.at(position);
    }
    for (int64_t held = position; held > count;) {
        std::nth_element(best, best + count - 1, best + held);
        for (held = count; held < 2 * count; ++held, ++position) {
            position = contest.next_challenger(position, best[count - 1]);
            if (position == contest.length) {
                break;
            }
            best[held] = contest.at(position);
        }
    }
    std::sort(best, best + count);
}

template <typename T>
void select_best(const Contest<T>& contest, int64_t count, Candidate* best) {
    if (contest.length <= kLongestForRanking) {
        select_by_ranking(contest, count, best);
    } else if (count <= kMostForInsertion) {
        select_by_insertion(contest, count, best);
    } else {
        select_in_batches(contest, count, best);
    }
}

/// The keys of each slice in turn.
std::vector<uint64_t> slice_keys(const Geometry& tensor, size_t axis, const void* elements) {
    Geometry slices = tensor.without_axis(axis);
    slices.shape.insert(0, tensor.shape[axis]);
    slices.strides.insert(0, tensor.strides[axis]);
    const ElementType working_type = arithmetic_type(tensor.type);
    const ElementReader reader(slices, working_type);
    std::vector<uint64_t> keys(tensor.element_count());
    Block block;
    for (int64_t first = 0; first < std::ssize(keys); first += kBlockLength) {
        const int64_t count = std::min(kBlockLength, std::ssize(keys) - first);
        visit_row(working_type, reader.read(elements, first, count, block), [&]<typename T>(const T* row) {
            std::transform(row, row + count, keys.begin() + first, order_key<T>);
        });
    }
    return keys;
}

}  // namespace

TopK::TopK(const Geometry& input, size_t axis, int64_t count, bool largest, int threads)
    : type_(input.type),
      length_(input.shape[axis]),
      stride_(input.strides[axis]),
      lines_(input.element_count() / length_),
      count_(count),
      largest_(largest),
      threads_(threads) {
    const size_t candidates = checked_multiply<size_t>(2 * count, sizeof(Candidate));
    const bool reads_in_place = stride_ == 1 && type_ == arithmetic_type(type_);
    const size_t converted = reads_in_place ? 0 : storage_size(arithmetic_type(type_), length_);
    scratch_per_thread_ = round_up<size_t>(checked_add(candidates, converted), kAlignment);
}

void TopK::run(const void* input, void* values, int64_t* positions, std::byte* scratch, ThreadPool& pool) const {
    constexpr int64_t kCostOfAWinner = 100;
    const ElementType working_type = arithmetic_type(type_);
    const Converter widen = converter(type_, working_type);
    const auto size = static_cast<int64_t>(element_size(type_));
    pool.parallel_for(lines_, length_ + kCostOfAWinner * count_, [&](WorkRange range) {
        auto* best = reinterpret_cast<Candidate*>(scratch + range.thread * scratch_per_thread_);
        void* converted = best + 2 * count_;
        for (int64_t line = range.begin; line < range.end; ++line) {
            const int64_t outer = line / stride_;
            const int64_t inner = line % stride_;
            const auto* elements = static_cast<const std::byte*>(input) + (outer * length_ * stride_ + inner) * size;
            const void* row = elements;
            if (stride_ != 1 || type_ != working_type) {
                widen(elements, stride_, converted, length_);
                row = converted;
            }
            visit_row(working_type, row,
                      [&]<typename T>(const T* typed) { select_best<T>({typed, length_, largest_}, count_, best); });
            for (int64_t place = 0; place < count_; ++place) {
                const int64_t offset = (outer * count_ + place) * stride_ + inner;
                positions[offset] = best[place].position;
                copy_slice(static_cast<std::byte*>(values) + offset * size,
                           elements + best[place].position * stride_ * size, size);
            }
        }
    });
}

DistinctSlices find_distinct_slices(const Geometry& tensor, size_t axis, bool ascending, const void* elements) {
    const int64_t count = tensor.shape[axis];
    const int64_t length = tensor.without_axis(axis).element_count();
    const std::vector<uint64_t> keys = slice_keys(tensor, axis, elements);
    const auto is_below = [&](int64_t left, int64_t right) {
        return std::ranges::lexicographical_compare(std::span(keys).subspan(left * length, length),
                                                    std::span(keys).subspan(right * length, length));
    };
    std::vector<int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, is_below);

    // The sort is stable, so each run of equal slices starts with the one that appears first.
    DistinctSlices distinct{.inverse = std::vector<int64_t>(count)};
    std::vector<int64_t> first_equal(count);
    for (int64_t place = 0; place < count; ++place) {
        if (place == 0 || is_below(order[place - 1], order[place])) {
            distinct.first_positions.push_back(order[place]);
        }
        first_equal[order[place]] = distinct.first_positions.back();
    }
    if (!ascending) {
        std::ranges::sort(distinct.first_positions);
    }
    for (int64_t number = 0; number < std::ssize(distinct.first_positions); ++number) {
        distinct.inverse[distinct.first_positions[number]] = number;
    }
    distinct.occurrences.resize(distinct.first_positions.size());
    for (int64_t position = 0; position < count; ++position) {
        distinct.inverse[position] = distinct.inverse[first_equal[position]];
        ++distinct.occurrences[distinct.inverse[position]];
    }
    return distinct;
}

}  // namespace sardonyx::cpu
