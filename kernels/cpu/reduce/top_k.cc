#include "kernels/cpu/reduce/top_k.h"

#include <algorithm>
#include <functional>

#include "core/checked_arithmetic.h"
#include "core/tensor/element_traits.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/movement/indexing.h"
#include "kernels/cpu/reduce/arg_extremes.h"
#include "kernels/cpu/reduce/fold_kernels.h"
#include "kernels/cpu/reduce/order_keys.h"

namespace sardonyx::cpu {
namespace {

/// Up to this many, keeping the best in order as they come beats sorting out batches of them.
constexpr int64_t kMostForInsertion = 64;

/// Up to this length, comparing all pairs without a branch is faster still.
constexpr int64_t kLongestForRanking = 12;

struct Candidate {
    uint64_t key;
    int64_t position;

    bool operator<(const Candidate& other) const {
        return key != other.key ? key < other.key : position < other.position;
    }
};

/// A line of a tensor, in which the better element has the smaller key. Its positions are read in rising order, and are
/// converted to `T` a block at a time.
template <typename T>
class Contest {
public:
    Contest(ElementType type, int64_t stride, int64_t length, bool largest)
        : widen_(stride != 1 || type != kElementTypeOf<T> ? converter(type, kElementTypeOf<T>) : nullptr),
          stride_(stride),
          byte_stride_(stride * static_cast<int64_t>(element_size(type))),
          length_(length),
          largest_(largest) {}

    void begin(const std::byte* line) {
        line_ = line;
        read_from(0);
    }

    [[nodiscard]] int64_t length() const { return length_; }

    Candidate at(int64_t position) {
        if (position >= end_) [[unlikely]] {
            read_from(position);
        }
        return {order_key(elements_[position - first_]) ^ (largest_ ? kAllBits : 0), position};
    }

    /// The first position from `start` on that may beat `worst`, or the length.
    int64_t next_challenger(int64_t start, const Candidate& worst) {
        if constexpr (std::is_same_v<T, float>) {
            const auto bound = static_cast<float>(number_of_key(worst.key ^ (largest_ ? kAllBits : 0)));
            for (; start < length_; read_from(start)) {
                start += fold_kernels().find_beyond(elements_ + (start - first_), end_ - start, bound, largest_);
                if (start < end_ || start == length_) {
                    break;
                }
            }
        } else {
            while (start < length_ && at(start).key >= worst.key) {
                ++start;
            }
        }
        return start;
    }

private:
    void read_from(int64_t position) {
        constexpr int64_t kReadInPlace = 16 * kBlockLength;
        constexpr int64_t kCyclesPerElement = 16;
        if (position > 0) {
            checkpoint((end_ - first_) * kCyclesPerElement);
        }
        first_ = position;
        end_ = std::min(position + (widen_ != nullptr ? kBlockLength : kReadInPlace), length_);
        const void* elements = line_ + position * byte_stride_;
        if (widen_ != nullptr) {
            widen_(elements, stride_, block_.data(), end_ - first_);
            elements = block_.data();
        }
        elements_ = static_cast<const T*>(elements);
    }

    Block block_;
    Converter widen_;
    int64_t stride_;
    int64_t byte_stride_;
    int64_t length_;
    bool largest_;
    const std::byte* line_ = nullptr;
    const T* elements_ = nullptr;
    int64_t first_ = 0;
    int64_t end_ = 0;
};

template <typename T>
void select_by_ranking(Contest<T>& contest, int64_t count, Candidate* best) {
    std::array<uint64_t, kLongestForRanking> keys;
    std::array<Candidate, kLongestForRanking> ranked;
    for (int64_t position = 0; position < contest.length(); ++position) {
        keys[position] = contest.at(position).key;
    }
    for (int64_t position = 0; position < contest.length(); ++position) {
        int64_t rank = 0;
        for (int64_t earlier = 0; earlier < position; ++earlier) {
            rank += int64_t{keys[earlier] <= keys[position]};
        }
        for (int64_t later = position + 1; later < contest.length(); ++later) {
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
void select_by_insertion(Contest<T>& contest, int64_t count, Candidate* best) {
    for (int64_t position = 0; position < count; ++position) {
        insert_in_order(contest.at(position), best, best + position);
    }
    Candidate* worst = best + count - 1;
    for (int64_t position = contest.next_challenger(count, *worst); position < contest.length();
         position = contest.next_challenger(position + 1, *worst)) {
        if (const Candidate challenger = contest.at(position); challenger.key < worst->key) {
            insert_in_order(challenger, best, worst);
        }
    }
}

/// Collects up to twice as many as are wanted, drops the worse half, and goes on with a tighter bound.
template <typename T>
void select_in_batches(Contest<T>& contest, int64_t count, Candidate* best) {
    CheckpointCounter counter;
    const auto is_better = counter.counting(std::less<>());
    int64_t position = 0;
    for (; position < std::min(2 * count, contest.length()); ++position) {
        best[position] = contest.at(position);
    }
    for (int64_t held = position; held > count;) {
        std::nth_element(best, best + count - 1, best + held, is_better);
        for (held = count; held < 2 * count; ++held, ++position) {
            position = contest.next_challenger(position, best[count - 1]);
            if (position == contest.length()) {
                break;
            }
            best[held] = contest.at(position);
        }
    }
    std::sort(best, best + count, is_better);
}

template <typename T>
void select_best(Contest<T>& contest, int64_t count, Candidate* best) {
    if (contest.length() <= kLongestForRanking) {
        select_by_ranking(contest, count, best);
    } else if (count <= kMostForInsertion) {
        select_by_insertion(contest, count, best);
    } else {
        select_in_batches(contest, count, best);
    }
}

}  // namespace

TopK::TopK(const Geometry& input, size_t axis, int64_t count, bool largest, int threads)
    : type_(input.type),
      length_(input.shape[axis]),
      stride_(input.strides[axis]),
      lines_(input.element_count() / length_),
      count_(count),
      largest_(largest),
      scratch_per_thread_(aligned_size(checked_multiply<size_t>(2 * count, sizeof(Candidate)))),
      threads_(lines_ > 1 ? threads : 1) {}

/// ArgMax and ArgMin are far quicker. They agree with the order here, except that ArgMin takes NaN for the smallest.
bool TopK::take_extremes(const void* input, void* values, int64_t* positions, ThreadPool& pool) const {
    const Geometry tensor = Geometry::dense(type_, {lines_ / stride_, length_, stride_});
    find_extremes(tensor, 1, largest_, false, input, positions, pool);
    const Geometry picked = Geometry::dense(ElementType::kInt64, {lines_ / stride_, 1, stride_});
    if (stride_ == 1) {
        gather_elements({tensor.without_axis(2), input}, {picked.without_axis(2), positions}, 1, values, pool);
    } else {
        gather_elements({tensor, input}, {picked, positions}, 1, values, pool);
    }
    if (largest_ || !is_float(type_)) {
        return true;
    }
    int64_t first_nan = 0;
    double extreme = 0;
    find_extremes(Geometry::dense(type_, {lines_}), 0, true, false, values, &first_nan, pool);
    converter(type_, ElementType::kFloat64)(static_cast<const std::byte*>(values) + first_nan * element_size(type_), 1,
                                            &extreme, 1);
    return !std::isnan(extreme);
}

void TopK::run(const void* input, void* values, int64_t* positions, std::byte* scratch, ThreadPool& pool) const {
    if (count_ == 1 && take_extremes(input, values, positions, pool)) {
        return;
    }
    // In cycles, for the comparisons that put it in order, many of which are mispredicted.
    constexpr int64_t kCostOfAWinner = 100;
    const auto size = static_cast<int64_t>(element_size(type_));
    const auto select_in_lines = [&]<typename T>(WorkRange range, const T* /*type*/) {
        auto* best = reinterpret_cast<Candidate*>(scratch + range.thread * scratch_per_thread_);
        Contest<T> contest(type_, stride_, length_, largest_);
        for (int64_t line = range.begin; line < range.end; ++line) {
            const int64_t outer = line / stride_;
            const int64_t inner = line % stride_;
            const auto* elements = static_cast<const std::byte*>(input) + (outer * length_ * stride_ + inner) * size;
            contest.begin(elements);
            select_best(contest, count_, best);
            stoppable_for(count_, kCostOfAWinner, [&](int64_t place) {
                const int64_t offset = (outer * count_ + place) * stride_ + inner;
                positions[offset] = best[place].position;
                copy_slice(static_cast<std::byte*>(values) + offset * size,
                           elements + best[place].position * stride_ * size, size);
            });
        }
    };
    pool.parallel_for(lines_, length_ + kCostOfAWinner * count_, [&](WorkRange range) {
        visit_row(arithmetic_type(type_), nullptr, std::bind_front(select_in_lines, range));
    });
}

}  // namespace sardonyx::cpu
