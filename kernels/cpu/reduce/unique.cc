#include "kernels/cpu/reduce/unique.h"

#include <algorithm>

#include "core/memory/counted_vector.h"
#include "core/tensor/tensor_elements.h"
#include "core/threading/checkpoint.h"
#include "kernels/cpu/elementwise/element_reader.h"
#include "kernels/cpu/elementwise/row_functions.h"
#include "kernels/cpu/reduce/order_keys.h"

namespace sardonyx::cpu {
namespace {

/// Most turns of the loops here miss the cache.
constexpr int64_t kCyclesPerSlice = 50;

/// The first key lies here, so that most comparisons look no further.
struct Slice {
    uint64_t first_key;
    int64_t position;
};

class SortedSlices {
public:
    SortedSlices(const Tensor& tensor, size_t axis) {
        const Geometry whole = geometry_of(tensor);
        Geometry by_slice = whole.without_axis(axis);
        later_length_ = std::max<int64_t>(by_slice.element_count() - 1, 0);
        by_slice.shape.insert(0, whole.shape[axis]);
        by_slice.strides.insert(0, whole.strides[axis]);
        slices_.reserve(whole.shape[axis]);
        later_keys_.reserve(whole.shape[axis] * later_length_);
        read_keys(by_slice, tensor.data());

        CheckpointCounter counter;
        std::ranges::sort(slices_, counter.counting([&](const Slice& left, const Slice& right) {
            const std::strong_ordering order = compare(left, right);
            return std::is_eq(order) ? left.position < right.position : std::is_lt(order);
        }));
    }

    [[nodiscard]] int64_t position(int64_t place) const { return slices_[place].position; }

    /// Each run of equal slices starts with the one that appears first.
    [[nodiscard]] bool starts_run(int64_t place) const {
        return place == 0 || std::is_neq(compare(slices_[place - 1], slices_[place]));
    }

private:
    void read_keys(const Geometry& by_slice, const void* elements) {
        const int64_t total = by_slice.element_count();
        if (total == 0) {
            stoppable_for(by_slice.shape[0], kCyclesPerSlice,
                          [&](int64_t position) { slices_.push_back({0, position}); });
            return;
        }
        const ElementType working_type = arithmetic_type(by_slice.type);
        const ElementReader reader(by_slice, working_type);
        Block block;
        for (int64_t first = 0; first < total; first += kBlockLength) {
            const int64_t count = std::min(kBlockLength, total - first);
            visit_row(working_type, reader.read(elements, first, count, block), [&]<typename T>(const T* row) {
                for (const T element : std::span(row, count)) {
                    add_key(order_key(element));
                }
            });
            checkpoint(count * kCyclesPerSlice);
        }
    }

    void add_key(uint64_t key) {
        if (std::ssize(later_keys_) == std::ssize(slices_) * later_length_) {
            slices_.push_back({key, std::ssize(slices_)});
        } else {
            later_keys_.push_back(key);
        }
    }

    [[nodiscard]] std::strong_ordering compare(const Slice& left, const Slice& right) const {
        if (left.first_key != right.first_key || later_length_ == 0) {
            return left.first_key <=> right.first_key;
        }
        checkpoint(later_length_);
        const auto these = later_keys_.begin() + left.position * later_length_;
        const auto those = later_keys_.begin() + right.position * later_length_;
        return std::lexicographical_compare_three_way(these, these + later_length_, those, those + later_length_);
    }

    CountedVector<Slice> slices_;
    CountedVector<uint64_t> later_keys_;
    int64_t later_length_;
};

}  // namespace

DistinctSlices find_distinct_slices(const Tensor& tensor, size_t axis, bool ascending) {
    const int64_t count = tensor.shape()[axis];
    Tensor inverse_tensor = Tensor::uninitialized(ElementType::kInt64, {count});
    const std::span<int64_t> inverse = inverse_tensor.mutable_values<int64_t>();
    const SortedSlices sorted(tensor, axis);

    // Until its number is known, each slice has the position of the first that equals it.
    int64_t distinct = 0;
    int64_t run_start = 0;
    stoppable_for(count, kCyclesPerSlice, [&](int64_t place) {
        if (sorted.starts_run(place)) {
            run_start = sorted.position(place);
            ++distinct;
        }
        inverse[sorted.position(place)] = run_start;
    });

    DistinctSlices result{Tensor(ElementType::kInt64, {distinct}), inverse_tensor,
                          Tensor(ElementType::kInt64, {distinct})};
    const std::span<int64_t> first_positions = result.first_positions.mutable_values<int64_t>();
    const std::span<int64_t> occurrences = result.occurrences.mutable_values<int64_t>();
    int64_t numbered = 0;
    stoppable_for(count, kCyclesPerSlice, [&](int64_t turn) {
        // In either order, the first of equal slices comes before the others.
        const int64_t position = ascending ? sorted.position(turn) : turn;
        const int64_t first_equal = inverse[position];
        if (first_equal == position) {
            first_positions[numbered] = position;
            inverse[position] = numbered++;
        } else {
            inverse[position] = inverse[first_equal];
        }
        ++occurrences[inverse[position]];
    });
    return result;
}

}  // namespace sardonyx::cpu
