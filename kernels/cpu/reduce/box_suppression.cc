#include "kernels/cpu/reduce/box_suppression.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/memory/counted_vector.h"
#include "core/threading/checkpoint.h"

namespace sardonyx::cpu {
namespace {

struct Box {
    float left;
    float top;
    float right;
    float bottom;

    [[nodiscard]] float area() const { return (right - left) * (bottom - top); }
};

Box read_box(const float* numbers, bool centered) {
    if (centered) {
        const float half_width = numbers[2] / 2;
        const float half_height = numbers[3] / 2;
        return {numbers[0] - half_width, numbers[1] - half_height, numbers[0] + half_width, numbers[1] + half_height};
    }
    const auto [top, bottom] = std::minmax(numbers[0], numbers[2]);
    const auto [left, right] = std::minmax(numbers[1], numbers[3]);
    return {left, top, right, bottom};
}

/// The boxes that are kept so far, in groups that a candidate is compared with at once.
class KeptBoxes {
public:
    void add(const Box& box) {
        const size_t lane = count_++ % kGroupSize;
        if (lane == 0) {
            groups_.emplace_back();
        }
        Group& group = groups_.back();
        group.left[lane] = box.left;
        group.top[lane] = box.top;
        group.right[lane] = box.right;
        group.bottom[lane] = box.bottom;
        group.area[lane] = box.area();
    }

    [[nodiscard]] bool suppress(const Box& box, float threshold) const {
        return std::ranges::any_of(groups_, [&](const Group& group) { return group.suppresses(box, threshold); });
    }

private:
    static constexpr size_t kGroupSize = 4;
    using Lanes [[gnu::vector_size(kGroupSize * sizeof(float))]] = float;

    /// Unused lanes hold empty boxes, which overlap nothing.
    struct Group {
        Lanes left{};
        Lanes top{};
        Lanes right{};
        Lanes bottom{};
        Lanes area{};

        static Lanes shared_length(Lanes lows, Lanes highs, float low, float high) {
            return (highs < high ? highs : high) - (lows > low ? lows : low);
        }

        [[nodiscard]] bool suppresses(const Box& box, float threshold) const {
            const Lanes width = shared_length(left, right, box.left, box.right);
            const Lanes height = shared_length(top, bottom, box.top, box.bottom);
            const Lanes shared = width * height;
            const auto hits = (width > 0) & (height > 0) & (shared / (area + box.area() - shared) > threshold);
            return (hits[0] | hits[1] | hits[2] | hits[3]) != 0;
        }
    };

    CountedVector<Group> groups_;
    size_t count_ = 0;
};

struct BoxCandidate {
    float score;
    int64_t index;

    bool operator<(const BoxCandidate& other) const {
        return score < other.score || (score == other.score && index > other.index);
    }
};

CountedVector<int64_t> select_in_class(const BoxSuppression& suppression, const float* coordinates,
                                       const float* scores) {
    constexpr int64_t kCyclesPerBox = 10;
    constexpr int64_t kCyclesPerCandidate = 200;
    CountedVector<BoxCandidate> candidates;
    stoppable_for(suppression.boxes, kCyclesPerBox, [&](int64_t index) {
        const float score = scores[index];
        if (!suppression.score_threshold || score > *suppression.score_threshold) {
            candidates.push_back({std::isnan(score) ? -std::numeric_limits<float>::infinity() : score, index});
        }
    });
    // A heap sorts only as many as are looked at.
    CheckpointCounter counter;
    std::make_heap(candidates.begin(), candidates.end(), counter.counting(std::less<>()));
    KeptBoxes kept;
    CountedVector<int64_t> selected;
    for (; !candidates.empty() && std::ssize(selected) < suppression.max_per_class; candidates.pop_back()) {
        std::pop_heap(candidates.begin(), candidates.end());
        const Box box = read_box(coordinates + 4 * candidates.back().index, suppression.centered);
        if (!kept.suppress(box, suppression.overlap_threshold)) {
            kept.add(box);
            selected.push_back(candidates.back().index);
        }
        counter.add(kCyclesPerCandidate + 2 * std::ssize(selected));
    }
    return selected;
}

}  // namespace

Tensor BoxSuppression::select(const float* coordinates, const float* scores, ThreadPool& pool) const {
    CountedVector<CountedVector<int64_t>> selected(boxes > 0 && max_per_class > 0 ? images * classes : 0);
    pool.parallel_for(std::ssize(selected), 20 * boxes, [&](WorkRange range) {
        for (int64_t task = range.begin; task < range.end; ++task) {
            selected[task] = select_in_class(*this, coordinates + task / classes * boxes * 4, scores + task * boxes);
        }
    });
    int64_t total = 0;
    for (const CountedVector<int64_t>& kept : selected) {
        total += std::ssize(kept);
    }
    Tensor triples = Tensor::uninitialized(ElementType::kInt64, {total, 3});
    auto next = triples.mutable_values<int64_t>().begin();
    for (int64_t task = 0; task < std::ssize(selected); ++task) {
        for (const int64_t box : selected[task]) {
            next = std::ranges::copy(std::array{task / classes, task % classes, box}, next).out;
        }
        checkpoint(10 * std::ssize(selected[task]));
    }
    return triples;
}

}  // namespace sardonyx::cpu
