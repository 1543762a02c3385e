#include "kernels/cpu/reduce/unique.h"

#include <algorithm>
#include <bit>
#include <functional>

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

/// The elements of each slice, as integers in the same order.
class SliceKeys {
public:
    SliceKeys(const Tensor& tensor, size_t axis) {
        const Geometry whole = geometry_of(tensor);
        Geometry by_slice = whole.without_axis(axis);
        length_ = by_slice.element_count();
        by_slice.shape.insert(0, whole.shape[axis]);
        by_slice.strides.insert(0, whole.strides[axis]);
        const int64_t total = by_slice.element_count();
        keys_.reserve(total);
        const ElementType working_type = arithmetic_type(by_slice.type);
        const ElementReader reader(by_slice, working_type);
        Block block;
        for (int64_t first = 0; first < total; first += kBlockLength) {
            const int64_t count = std::min(kBlockLength, total - first);
            keys_.resize(first + count);
            visit_row(working_type, reader.read(tensor.data(), first, count, block), [&]<typename T>(const T* row) {
                std::transform(row, row + count, keys_.begin() + first, order_key<T>);
            });
            checkpoint(count * kCyclesPerSlice);
        }
    }

    [[nodiscard]] int64_t length() const { return length_; }

    std::span<const uint64_t> operator[](int64_t position) const {
        return std::span(keys_).subspan(position * length_, length_);
    }

private:
    CountedVector<uint64_t> keys_;
    int64_t length_;
};

/// Numbers the distinct slices in order of appearance, with a hash table that is probed in order.
class DistinctNumbers {
public:
    explicit DistinctNumbers(const SliceKeys& keys) : keys_(keys) { rebuild(kLeastSlots); }

    int64_t number_of(int64_t position) {
        int64_t& slot = find(position);
        if (slot >= 0) {
            return slot;
        }
        slot = std::ssize(first_positions_);
        first_positions_.push_back(position);
        if (2 * first_positions_.size() > slots_.size()) {
            rebuild(4 * std::ssize(slots_));
        }
        return std::ssize(first_positions_) - 1;
    }

    [[nodiscard]] const CountedVector<int64_t>& first_positions() const { return first_positions_; }

private:
    static constexpr int64_t kLeastSlots = 256;

    int64_t& find(int64_t position) {
        constexpr uint64_t kOddMultiplier = 0x9E3779B97F4A7C15;
        const std::span<const uint64_t> wanted = keys_[position];
        // An address differs from run to run, so no input can be made to collide.
        auto hash = reinterpret_cast<std::uintptr_t>(this) * kOddMultiplier;
        for (const uint64_t key : wanted) {
            hash = (hash ^ key) * kOddMultiplier;
            hash = (hash ^ hash >> 32) * kOddMultiplier;
        }
        size_t index = hash >> shift_;
        while (slots_[index] >= 0 &&
               !std::ranges::equal(keys_[first_positions_[slots_[index]]], wanted, std::equal_to<>())) {
            index = (index + 1) & (slots_.size() - 1);
        }
        return slots_[index];
    }

    void rebuild(int64_t size) {
        slots_ = {};
        slots_.reserve(size);
        for_each_stretch(size, sizeof(int64_t), [&](int64_t /*begin*/, int64_t end) { slots_.resize(end, -1); });
        shift_ = std::countl_zero(slots_.size() - 1);
        stoppable_for(std::ssize(first_positions_), kCyclesPerSlice + keys_.length(),
                      [&](int64_t number) { find(first_positions_[number]) = number; });
    }

    const SliceKeys& keys_;
    CountedVector<int64_t> slots_;
    CountedVector<int64_t> first_positions_;
    int shift_ = 0;
};

/// For each of the distinct slices, its place among them in ascending order.
CountedVector<int64_t> rank_slices(const SliceKeys& keys, const CountedVector<int64_t>& positions) {
    // The first key lies here, so that most comparisons look no further.
    CountedVector<std::pair<uint64_t, int64_t>> sorted;
    sorted.reserve(positions.size());
    stoppable_for(std::ssize(positions), kCyclesPerSlice, [&](int64_t number) {
        sorted.emplace_back(keys.length() > 0 ? keys[positions[number]].front() : 0, number);
    });
    CheckpointCounter counter;
    std::ranges::sort(sorted, counter.counting([&](const auto& left, const auto& right) {
        if (left.first != right.first) {
            return left.first < right.first;
        }
        checkpoint(keys.length());
        return std::ranges::lexicographical_compare(keys[positions[left.second]], keys[positions[right.second]]);
    }));
    CountedVector<int64_t> ranks;
    resize_in_stretches(ranks, std::ssize(sorted));
    stoppable_for(std::ssize(sorted), kCyclesPerSlice, [&](int64_t place) { ranks[sorted[place].second] = place; });
    return ranks;
}

}  // namespace

DistinctSlices find_distinct_slices(const Tensor& tensor, size_t axis, bool ascending) {
    const int64_t count = tensor.shape()[axis];
    Tensor inverse_tensor = Tensor::uninitialized(ElementType::kInt64, {count});
    const std::span<int64_t> inverse = inverse_tensor.mutable_values<int64_t>();
    const SliceKeys keys(tensor, axis);
    DistinctNumbers numbers(keys);
    stoppable_for(count, kCyclesPerSlice + keys.length(),
                  [&](int64_t position) { inverse[position] = numbers.number_of(position); });

    const int64_t distinct = std::ssize(numbers.first_positions());
    const CountedVector<int64_t> ranks =
        ascending ? rank_slices(keys, numbers.first_positions()) : CountedVector<int64_t>();
    DistinctSlices result{Tensor(ElementType::kInt64, {distinct}), inverse_tensor,
                          Tensor(ElementType::kInt64, {distinct})};
    const std::span<int64_t> first_positions = result.first_positions.mutable_values<int64_t>();
    const std::span<int64_t> occurrences = result.occurrences.mutable_values<int64_t>();
    stoppable_for(count, kCyclesPerSlice, [&](int64_t position) {
        const int64_t place = inverse[position] = ascending ? ranks[inverse[position]] : inverse[position];
        if (occurrences[place]++ == 0) {
            first_positions[place] = position;
        }
    });
    return result;
}

}  // namespace sardonyx::cpu
